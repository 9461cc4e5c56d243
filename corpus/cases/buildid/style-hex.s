# /// case
# title = "--build-id=0xHEX is copied exactly"
# rules = ["buildid.style-honoured", "buildid.notes-parse"]
# needs = ["build-id-hex"]
# steps = ["ld --build-id=0x0102030405060708090a0b0c0d0e0f1011121314 main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The note should hold these 20 bytes in this order, on a big-endian target too.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
