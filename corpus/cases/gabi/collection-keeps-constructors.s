# /// case
# title = "Garbage collection keeps constructors"
# rules = ["gabi.needed-section-survives"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Nothing refers to .init_array, and <FUNC-F> should stay because of it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .init_array,"aw",%init_array
    .balign 8
    .dc.a f
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .note.GNU-stack,"",%progbits
