# /// case
# title = "What .debug_info holds for a losing COMDAT copy"
# rules = ["gabi.tombstone-choice"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# ///
# The word after <SLOT> points 8 bytes into the second of two copies of equal size.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<COPY-A>"
    .long 0
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<COPY-B>"
.Linner:
    .long 0
    .section .debug_info,"",%progbits
    .ascii "<SLOT>.."
    .dc.a .Linner
    .section .note.GNU-stack,"",%progbits
