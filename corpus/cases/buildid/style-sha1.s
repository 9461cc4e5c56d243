# /// case
# title = "--build-id=sha1 gives 20 bytes that recompute"
# rules = ["buildid.style-honoured", "buildid.notes-parse", "buildid.not-placeholder", "buildid.recomputes"]
# needs = ["build-id-sha1"]
# steps = ["ld --build-id=sha1 main.o -o out"]
# targets = ["any"]
# upstream = ["https://github.com/rui314/mold/issues/872"]
# refusal = "fail"
# ///
# The id should have 20 bytes. Which hash a linker really uses under this name is its own choice.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
