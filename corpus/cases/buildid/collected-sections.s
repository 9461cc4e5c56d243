# /// case
# title = "The id survives --gc-sections"
# rules = ["buildid.style-honoured", "buildid.recomputes"]
# needs = ["build-id", "gc-sections"]
# steps = ["ld --build-id --gc-sections main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Nothing refers to the note, yet it should stay.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
