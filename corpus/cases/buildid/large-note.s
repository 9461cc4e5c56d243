# /// case
# title = "A 5000-byte note pushes the id's segment past the first page"
# rules = ["buildid.note-in-first-page"]
# needs = ["build-id"]
# steps = ["ld --build-id main.o large.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# A core holds one page of the file. The id survives only if its whole PT_NOTE fits, so a large note is the
# producer's hazard.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- large.s
    .section .note.large,"a",%note
    .balign 4
    .long 4, 5000, 1
    .asciz "Own"
    .fill 5000, 1, 0
    .section .note.GNU-stack,"",%progbits
