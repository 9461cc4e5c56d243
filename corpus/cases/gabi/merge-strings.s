# /// case
# title = "References into equal strings follow the one that stays"
# rules = ["gabi.merged-references-resolve", "gabi.merge-choice"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Merging is optional. Either way each pointer, also one into the middle, should lead to the same text.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .rodata.str1.1,"aMS",%progbits,1
.La:
    .asciz "<SAME> and more"
    .section .data,"aw",%progbits
    .ascii "<SLOT-A>"
    .dc.a .La, .La + 7
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .rodata.str1.1,"aMS",%progbits,1
.Lb:
    .asciz "<SAME> and more"
.Lc:
    .asciz "more"
    .section .data,"aw",%progbits
    .ascii "<SLOT-B>"
    .dc.a .Lb, .Lb + 11, .Lc
    .section .note.GNU-stack,"",%progbits
