# /// case
# title = "--build-id=tree gives an id that recomputes"
# rules = ["buildid.style-honoured", "buildid.recomputes"]
# needs = ["build-id-tree"]
# steps = ["ld --build-id=tree main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The length is the linker's choice. The id should be the hash of the output.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
