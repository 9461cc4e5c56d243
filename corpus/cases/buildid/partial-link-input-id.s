# /// case
# title = "-r --build-id replaces an input's id"
# rules = ["buildid.single-id", "buildid.style-honoured"]
# needs = ["build-id", "relocatable"]
# steps = ["ld -r --build-id main.o stale.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The object should have one id, its own.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- stale.s
    .section .note.gnu.build-id,"a",%note
    .balign 4
    .long 4, 20, 3
    .asciz "GNU"
    .fill 20, 1, 0x11
    .section .note.GNU-stack,"",%progbits
