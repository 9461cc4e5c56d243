# /// case
# title = "Elements that differ only after relocation are not merged"
# rules = ["gabi.merged-references-resolve"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Both constants are zeros in the objects. One becomes the address of f and the other that of g.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .rodata.cst8,"aM",%progbits,8
.Lelement:
    .dc.a f
    .balign 8, 0
    .section .data,"aw",%progbits
    .ascii "<SLOT-F>"
    .dc.a .Lelement
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.g,"ax",%progbits
g:
    .ascii "<FUNC-G>"
    .section .rodata.cst8,"aM",%progbits,8
.Lelement:
    .dc.a g
    .balign 8, 0
    .section .data,"aw",%progbits
    .ascii "<SLOT-G>"
    .dc.a .Lelement
    .section .note.GNU-stack,"",%progbits
