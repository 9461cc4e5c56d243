# /// case
# title = "The last byte of data changes the id"
# rules = ["buildid.changes-with-contents"]
# needs = ["build-id"]
# steps = ["ld --build-id one.o -o first", "ld --build-id two.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The two programs differ in nothing else, and should get different ids.
#--- one.s
    .file "main.c"
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .data
    .ascii "<DATA>.1"
    .section .note.GNU-stack,"",%progbits
#--- two.s
    .file "main.c"
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .data
    .ascii "<DATA>.2"
    .section .note.GNU-stack,"",%progbits
