# /// case
# title = "What an unloaded section that is not debug information holds for collected code"
# rules = ["gabi.tombstone-choice"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "observed"
# ///
# The word after <SLOT> points 8 bytes into a function that is collected. Its value is the choice of the linker.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .long 0
    .section .other,"",%progbits
    .ascii "<SLOT>.."
    .dc.a f + 8
    .section .note.GNU-stack,"",%progbits
