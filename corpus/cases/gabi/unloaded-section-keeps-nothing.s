# /// case
# title = "Garbage collection of a function that only debug information points at"
# rules = ["gabi.collection-choice"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Linkers drop <FUNC-F> and keep <DEBUG>, but no rule demands either.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .debug_info,"",%progbits
    .ascii "<DEBUG>."
    .dc.a f
    .section .note.GNU-stack,"",%progbits
