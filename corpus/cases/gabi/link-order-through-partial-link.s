# /// case
# title = "Records survive -r and then garbage collection"
# rules = ["gabi.link-order-shares-fate"]
# needs = ["gc-sections", "relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o b.o -o mid.o", "ld --gc-sections mid.o -o out"]
# refusal = "fail"
# ///
# -r must keep the two records apart, so that <META-F> stays with f when g goes.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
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
#--- b.s
    .section .text.h,"ax",%progbits
    .long 0
    .section .note.GNU-stack,"",%progbits
