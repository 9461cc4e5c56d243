# /// case
# title = "-r --build-id gives the object an id"
# rules = ["buildid.style-honoured", "buildid.notes-parse", "buildid.recomputes"]
# needs = ["build-id", "relocatable"]
# steps = ["ld -r --build-id main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Linux links its modules this way, and SystemTap checks their ids.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .data
    .dc.a _start
    .section .note.GNU-stack,"",%progbits
