# /// case
# title = "An 8-aligned note does not hide the id"
# rules = ["buildid.readers-agree", "buildid.note-segments-disjoint", "buildid.notes-parse"]
# needs = ["build-id"]
# steps = ["ld --build-id main.o note8.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The note is valid, and ends in 4 bytes of padding. The kernel steps by 4, so it loses its place if the id
# follows in the same PT_NOTE.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- note8.s
    .section .note.aaa,"a",%note
    .balign 8
    .long 4, 4, 1
    .asciz "Own"
    .long 7
    .balign 8
    .section .note.GNU-stack,"",%progbits
