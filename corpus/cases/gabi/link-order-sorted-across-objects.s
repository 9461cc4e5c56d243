# /// case
# title = "SHF_LINK_ORDER sections of several objects follow the order of their targets"
# rules = ["gabi.link-order-sorted", "gabi.references-resolve"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Whatever order the linker gives the functions, the three records should match it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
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
h:
    .ascii "<FUNC-H>"
    .section .meta,"ao",%progbits,h
    .ascii "<META-H>"
    .dc.a h
    .section .note.GNU-stack,"",%progbits
