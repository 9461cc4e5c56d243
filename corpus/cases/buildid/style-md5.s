# /// case
# title = "--build-id=md5 gives 16 bytes that recompute"
# rules = ["buildid.style-honoured", "buildid.notes-parse", "buildid.not-placeholder", "buildid.recomputes"]
# needs = ["build-id-md5"]
# steps = ["ld --build-id=md5 main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The id should have 16 bytes. Which hash a linker really uses under this name is its own choice.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
