# /// case
# title = "An unknown --build-id style"
# rules = ["buildid.style-honoured"]
# needs = ["build-id"]
# steps = ["ld --build-id=nonesuch main.o -o out"]
# targets = ["any"]
# refusal = "observed"
# ///
# No rule says what follows. A linker that only warns lets a mistyped style ship a program with no id.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
