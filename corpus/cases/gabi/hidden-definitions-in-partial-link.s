# /// case
# title = "-r keeps the visibility of a common symbol and of one in a mergeable section"
# rules = ["gabi.partial-link-keeps-symbols"]
# needs = ["relocatable"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# Neither lies in a section that is copied as it is.
#--- a.s
    .comm block,8,8
    .hidden block
    .section .rodata.str1.1,"aMS",%progbits,1
    .globl text
    .hidden text
text:
    .asciz "<TEXT>"
    .section .note.GNU-stack,"",%progbits
