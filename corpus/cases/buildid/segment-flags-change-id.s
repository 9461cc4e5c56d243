# /// case
# title = "A program header's flags change the id"
# rules = ["buildid.changes-with-contents"]
# needs = ["build-id"]
# steps = ["ld --build-id -z noexecstack main.o -o first", "ld --build-id -z execstack main.o -o out"]
# targets = ["any"]
# refusal = "unsupported"
# ///
# Only the flags of PT_GNU_STACK differ, so the hash should cover the program headers.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
