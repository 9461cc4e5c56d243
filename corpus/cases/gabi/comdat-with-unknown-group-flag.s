# /// case
# title = "A COMDAT group with an unknown OS-specific group flag"
# rules = ["gabi.undecided-section-choice"]
# targets = ["any"]
# steps = ["patch a.o .group:u32+0|=0x100000", "patch b.o .group:u32+0|=0x100000", "ld a.o b.o -o out"]
# refusal = "observed"
# ///
# The gABI reserves such bits, and does not say what a linker does with one that it does not know.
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
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<SECOND-COPY>"
    .section .note.GNU-stack,"",%progbits
