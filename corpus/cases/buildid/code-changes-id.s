# /// case
# title = "One byte of code changes the id"
# rules = ["buildid.changes-with-contents"]
# needs = ["build-id"]
# steps = ["ld --build-id one.o -o first", "ld --build-id two.o -o out"]
# targets = ["any"]
# upstream = ["https://github.com/rui314/mold/issues/872"]
# refusal = "fail"
# ///
# The two programs differ in nothing else, and should get different ids.
#--- one.s
    .file "main.c"
    .text
    .globl _start
_start:
    .ascii "<CODE-1>"
    .section .note.GNU-stack,"",%progbits
#--- two.s
    .file "main.c"
    .text
    .globl _start
_start:
    .ascii "<CODE-2>"
    .section .note.GNU-stack,"",%progbits
