# /// case
# title = "A record inside a group follows its copy"
# rules = ["gabi.comdat-deduplicated", "gabi.needed-section-survives"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <META-FIRST> should stay and <META-SECOND> should go.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FIRST-COPY>"
    .section .meta,"aoG",%progbits,f,f,comdat
    .ascii "<META-FIRST>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<SECOND-COPY>"
    .section .meta,"aoG",%progbits,f,f,comdat
    .ascii "<META-SECOND>"
    .section .note.GNU-stack,"",%progbits
