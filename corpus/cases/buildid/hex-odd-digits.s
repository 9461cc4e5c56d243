# /// case
# title = "A hex id with an odd number of digits"
# rules = ["buildid.style-honoured"]
# needs = ["build-id-hex"]
# steps = ["ld --build-id=0xabc main.o -o out"]
# targets = ["any"]
# refusal = "observed"
# ///
# The request is invalid, and no rule says what follows. This records what the linker does.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
