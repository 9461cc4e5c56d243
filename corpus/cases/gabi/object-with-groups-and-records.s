# /// case
# title = "The assembler writes valid groups, records and mergeable sections"
# rules = [
#   "gabi.group-precedes-members",
#   "gabi.group-well-formed",
#   "gabi.group-members-flagged",
#   "gabi.group-not-linked-from-outside",
#   "gabi.group-locals-stay-inside",
#   "gabi.group-signature-named",
#   "gabi.link-order-names-section",
#   "gabi.link-order-describes-one-section",
#   "gabi.info-link-names-section",
#   "gabi.mergeable-elements-whole",
#   "gabi.section-alignment-valid",
#   "gabi.sections-do-not-overlap",
#   "gabi.section-flags-defined",
#   "gabi.compression-allowed",
#   "gabi.retain-needs-gnu-osabi",
# ]
# targets = ["any"]
# steps = ["as --compress-debug-sections=zlib a.s -o a.o"]
# ///
# No link: the object itself should obey every rule for single files.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f, g, h
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FUNC-F>"
inner:
    .dc.a inner
    .section .meta,"aoG",%progbits,f,f,comdat
    .ascii "<META-F>"
    .dc.a inner
    .section .data.other,"awG",%progbits,other,comdat
    .ascii "<OTHER>"
    .section .text.g,"ax",%progbits
g:
    .ascii "<FUNC-G>"
    .section .text.h,"ax",%progbits
h:
    .ascii "<FUNC-H>"
    .section .record,"ao",%progbits,g
    .ascii "<META-G>"
    .dc.a g
    .section .rodata.str1.1,"aMS",%progbits,1
    .asciz "text"
    .section .rodata.cst8,"aM",%progbits,8
    .quad 1, 2
    .section .stamp,"aR",%progbits
    .ascii "<KEEP-ME>"
    .section .bss.zeros,"aw",%nobits
    .zero 16
    .section .debug_info,"",%progbits
    .fill 200, 1, 0x2e
    .section .note.GNU-stack,"",%progbits
