# /// case
# title = "-r takes a group with a mergeable member"
# rules = ["gabi.partial-link-keeps-groups"]
# needs = ["comdat", "relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# The group should come out with its function and its string.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FUNC-F>"
    .dc.a text
    .section .rodata.str.f,"aMSG",%progbits,1,f,comdat
text:
    .asciz "text"
    .section .note.GNU-stack,"",%progbits
