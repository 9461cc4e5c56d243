# /// case
# title = "A real .sframe points into a losing COMDAT copy"
# rules = ["gabi.per-object-table-choice"]
# needs = ["comdat"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# upstream = ["https://sourceware.org/bugzilla/show_bug.cgi?id=33370", "https://github.com/rui314/mold/issues/1511"]
# ///
# The one table of b.o refers to a group member from outside. A linker that does not know SFrame refuses or
# concatenates.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
    .type f,%function
f:
    .cfi_startproc
    nop
    ret
    .cfi_endproc
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
    .type f,%function
f:
    .cfi_startproc
    nop
    ret
    .cfi_endproc
    .section .note.GNU-stack,"",%progbits
