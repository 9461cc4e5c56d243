# /// case
# title = "--icf and --emit-relocs work together"
# rules = ["gabi.needed-section-survives"]
# needs = ["icf"]
# steps = ["ld --icf=all --emit-relocs a.o -o out"]
# refusal = "fail"
# ///
# Tools such as BOLT want the relocations of a program that was otherwise linked as usual.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a left, right
    .section .text.left,"ax",%progbits
left:
    .dc.a _start
    .section .text.right,"ax",%progbits
right:
    .dc.a _start
