# /// case
# title = "-r keeps the name of a group whose signature is a local symbol"
# rules = ["gabi.group-signature-named"]
# needs = ["relocatable", "comdat"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# The assembler makes such a symbol when no other has the name of the group.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.inline,"axG",%progbits,signature,comdat
    .ascii "<INLINE>"
