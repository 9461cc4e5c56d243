# /// case
# title = "--build-id=xx gives 16 bytes"
# rules = ["buildid.style-honoured", "buildid.notes-parse", "buildid.not-placeholder"]
# needs = ["build-id-xx"]
# steps = ["ld --build-id=xx main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# GNU ld has this style if it was built with xxHash.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
