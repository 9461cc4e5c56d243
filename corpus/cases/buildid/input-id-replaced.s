# /// case
# title = "An input's id gives way to the new one"
# rules = ["buildid.single-id", "buildid.input-id-dropped", "buildid.style-honoured"]
# needs = ["build-id"]
# steps = ["ld --build-id main.o stale.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# stale.o has an id, as any object from `ld -r --build-id` does. The output should have only its own.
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
