# /// case
# title = "-r keeps records with different targets apart"
# rules = ["gabi.link-order-target-named"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# The object should have two .meta sections, each with SHF_LINK_ORDER and the sh_link of its own function.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f, g
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .text.g,"ax",%progbits
g:
    .ascii "<FUNC-G>"
    .section .meta,"ao",%progbits,g
    .ascii "<META-G>"
    .dc.a g
    .section .meta,"ao",%progbits,f
    .ascii "<META-F>"
    .dc.a f
    .section .note.GNU-stack,"",%progbits
