# /// case
# title = "An input's id is dropped when no id is asked for"
# rules = ["buildid.input-id-dropped"]
# needs = ["build-id"]
# steps = ["ld --build-id=none main.o stale.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The output should have no id. With that of stale.o, all programs that link it would look alike.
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
