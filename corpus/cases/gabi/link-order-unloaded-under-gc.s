# /// case
# title = "Garbage collection drops the unloaded record of a dead section"
# rules = ["gabi.link-order-shares-fate"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Only f is referenced. <META-F> should stay, and <META-G> should go if <FUNC-G> does.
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
    .section .meta,"o",%progbits,g
    .ascii "<META-G>"
    .dc.a g
    .section .meta,"o",%progbits,f
    .ascii "<META-F>"
    .dc.a f
    .section .note.GNU-stack,"",%progbits
