# /// case
# title = "References to equal constants follow the one that stays"
# rules = ["gabi.merged-references-resolve"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Each pointer should lead to the eight bytes that it named.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .rodata.cst8,"aM",%progbits,8
.La:
    .ascii "11111111"
.Lb:
    .ascii "22222222"
    .section .data,"aw",%progbits
    .ascii "<SLOT-A>"
    .dc.a .La, .Lb
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .rodata.cst8,"aM",%progbits,8
.La:
    .ascii "22222222"
.Lb:
    .ascii "33333333"
    .section .data,"aw",%progbits
    .ascii "<SLOT-B>"
    .dc.a .La, .Lb
    .section .note.GNU-stack,"",%progbits
