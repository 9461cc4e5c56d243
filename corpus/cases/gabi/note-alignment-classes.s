# /// case
# title = "Notes of alignment 4 and 8 get separate segments"
# rules = ["gabi.note-segment-has-one-alignment", "gabi.note-survives"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# In one 8-aligned PT_NOTE, a reader loses its place after the first 20-byte note.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.wide,"a",%note
    .balign 8
    .long 4, 8, 77
    .asciz "Tst"
    .ascii "<WIDE>.."
    .section .note.narrow,"a",%note
    .balign 4
    .long 4, 4, 78
    .asciz "Tst"
    .ascii "<N1>"
    .long 4, 4, 79
    .asciz "Tst"
    .long 3
    .section .note.GNU-stack,"",%progbits
