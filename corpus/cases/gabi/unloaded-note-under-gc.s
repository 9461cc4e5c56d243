# /// case
# title = "Garbage collection of a function that only an unloaded note points at"
# rules = ["gabi.collection-choice", "gabi.note-survives"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "observed"
# ///
# The note should stay. The function may stay or go, or the linker may refuse.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .note.t,"",%note
    .balign 4
    .long 4, 2f - 1f, 77
    .asciz "Tst"
1:
    .ascii "<NOTE-F>"
    .dc.a f
2:
    .section .note.GNU-stack,"",%progbits
