# /// case
# title = "--build-id=none undoes an earlier --build-id"
# rules = ["buildid.style-honoured"]
# needs = ["build-id"]
# steps = ["ld --build-id --build-id=none main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Compiler drivers put --build-id first, so the last option must win. The output should have no id.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
