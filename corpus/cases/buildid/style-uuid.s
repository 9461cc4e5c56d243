# /// case
# title = "--build-id=uuid gives 16 new bytes each time"
# rules = ["buildid.uuid-is-random", "buildid.style-honoured"]
# needs = ["build-id-uuid"]
# steps = ["ld --build-id=uuid main.o -o first", "ld --build-id=uuid main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Two identical links should get different ids.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
