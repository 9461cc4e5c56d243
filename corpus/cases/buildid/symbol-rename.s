# /// case
# title = "Whether renaming a symbol changes the id"
# rules = ["buildid.changes-with-contents"]
# needs = ["build-id"]
# steps = ["ld --build-id one.o -o first", "ld --build-id two.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Only the string table differs. No rule decides, but a symbol cache keyed on an unchanged id shows the old
# name.
#--- one.s
    .file "main.c"
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .globl encode
encode:
    .ascii "<BODY>.."
    .section .note.GNU-stack,"",%progbits
#--- two.s
    .file "main.c"
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .globl decode
decode:
    .ascii "<BODY>.."
    .section .note.GNU-stack,"",%progbits
