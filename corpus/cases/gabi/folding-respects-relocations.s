# /// case
# title = "Code folding does not join functions that refer to different things"
# rules = ["gabi.references-resolve"]
# needs = ["icf"]
# targets = ["any"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# f and g have the same bytes, but one points at <LEFT> and the other at <RIGHT>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f, g
    .section .text.f,"ax",%progbits
    .type f,%function
f:
    .ascii "<TWIN>.."
    .dc.a left
    .section .text.g,"ax",%progbits
    .type g,%function
g:
    .ascii "<TWIN>.."
    .dc.a right
    .section .data.left,"aw",%progbits
left:
    .ascii "<LEFT>"
    .section .data.right,"aw",%progbits
right:
    .ascii "<RIGHT>"
    .section .note.GNU-stack,"",%progbits
