# /// case
# title = "Relocations in and to an unrecognized section are applied"
# rules = ["gabi.references-resolve", "gabi.unrecognized-section-kept"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# The words after <ODD-B> should hold the addresses of <FUNC-F> and <ODD-A>, and the entry point should get that of
# <ODD-B>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a second
    .section .odd,"a",%0x6abc0001
    .globl first
first:
    .ascii "<ODD-A>."
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .odd,"a",%0x6abc0001
    .globl second
second:
    .ascii "<ODD-B>."
    .dc.a f, first
    .section .note.GNU-stack,"",%progbits
