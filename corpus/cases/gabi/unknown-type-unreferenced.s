# /// case
# title = "Garbage collection of an unreferenced section of unknown type"
# rules = ["gabi.collection-choice"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Nothing refers to .odd. The gABI wants unknown sections listed, but names no roots.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
