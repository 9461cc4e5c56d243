# /// case
# title = "An id in a note section of another name"
# rules = ["buildid.single-id"]
# needs = ["build-id"]
# steps = ["ld --build-id main.o stale.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Linkers recognise an input's id by its section name, so this one passes through. That is the producer's
# hazard.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- stale.s
    .section .note.mine,"a",%note
    .balign 4
    .long 4, 20, 3
    .asciz "GNU"
    .fill 20, 1, 0x11
    .section .note.GNU-stack,"",%progbits
