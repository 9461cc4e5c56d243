# /// case
# title = "-r keeps a group that is not COMDAT"
# rules = ["gabi.partial-link-keeps-groups"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# <PLAIN> should still be in the group bundle, with a flag word of 0.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .plain,"aG",%progbits,bundle
    .ascii "<PLAIN>"
    .section .note.GNU-stack,"",%progbits
