# /// case
# title = "Garbage collection drops the note in a dead group"
# rules = ["gabi.group-is-one-unit"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Nothing refers to the group, so <NOTE-F> should go if <DEAD-FUNC> does.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<DEAD-FUNC>"
.Linner:
    .long 0
    .section .note.t,"G",%note,f,comdat
    .balign 4
    .long 4, 2f - 1f, 77
    .asciz "Tst"
1:
    .ascii "<NOTE-F>"
    .dc.a .Linner
2:
    .section .note.GNU-stack,"",%progbits
