# /// case
# title = "The entry point changes the id"
# rules = ["buildid.changes-with-contents"]
# needs = ["build-id"]
# steps = ["ld --build-id main.o -o first", "ld --build-id -e other main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Only e_entry differs, so the hash should cover the ELF header.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .globl other
other:
    .ascii "<OTHER>."
    .section .note.GNU-stack,"",%progbits
