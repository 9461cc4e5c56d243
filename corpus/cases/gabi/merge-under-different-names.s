# /// case
# title = "Equal strings in sections of different names"
# rules = ["gabi.merged-references-resolve"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Each pointer should lead to the text, wherever that is.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"aMS",%progbits,1
.La:
    .asciz "same text"
    .section .data,"aw",%progbits
    .ascii "<SLOT-A>"
    .dc.a .La
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .two,"aMS",%progbits,1
.Lb:
    .asciz "same text"
    .section .data,"aw",%progbits
    .ascii "<SLOT-B>"
    .dc.a .Lb
    .section .note.GNU-stack,"",%progbits
