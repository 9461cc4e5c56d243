# /// case
# title = "SHF_LINK_ORDER sections follow the order of their targets"
# rules = ["gabi.link-order-sorted", "gabi.references-resolve"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# The records are written G, F and their functions F, G. <META-F> should come first.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f, g
    .section .text.code,"ax",%progbits,unique,1
f:
    .ascii "<FUNC-F>"
    .section .text.code,"ax",%progbits,unique,2
g:
    .ascii "<FUNC-G>"
    .section .meta,"ao",%progbits,g
    .ascii "<META-G>"
    .dc.a g
    .section .meta,"ao",%progbits,f
    .ascii "<META-F>"
    .dc.a f
    .section .note.GNU-stack,"",%progbits
