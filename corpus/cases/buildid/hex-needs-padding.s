# /// case
# title = "A hex id of 18 bytes is padded to 20"
# rules = ["buildid.notes-parse", "buildid.style-honoured"]
# needs = ["build-id-hex"]
# steps = ["ld --build-id=0x0102030405060708090a0b0c0d0e0f101112 main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# descsz should be 18 and the section 36 bytes long. Without the padding, readelf and elfutils reject the note.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
