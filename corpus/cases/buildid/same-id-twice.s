# /// case
# title = "The same link gives the same id under any output name"
# rules = ["buildid.reproducible"]
# needs = ["build-id"]
# steps = ["ld --build-id main.o -o first", "ld --build-id main.o -o first", "ld --build-id main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Neither the time of the run nor the name of the output should reach the id.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
