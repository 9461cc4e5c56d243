# /// case
# title = "A loaded note is a root of garbage collection"
# rules = ["gabi.note-survives", "gabi.references-resolve"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Nothing refers to <NOTE-F>. It should stay, and keep <FUNC-F>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .note.t,"a",%note
    .balign 4
    .long 4, 2f - 1f, 77
    .asciz "Tst"
1:
    .ascii "<NOTE-F>"
    .dc.a f
2:
    .section .note.GNU-stack,"",%progbits
