# /// case
# title = "Strings of 4-byte characters end at a whole null character"
# rules = ["gabi.merged-references-resolve"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# The two strings differ only after bytes that are zero. Each pointer should lead to its own.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .rodata.str4.4,"aMS",%progbits,4
    .balign 4
.Lw:
    .long 0x41, 0x4200, 0x43, 0
    .section .data,"aw",%progbits
    .ascii "<SLOT-A>"
    .dc.a .Lw, .Lw + 4
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .rodata.str4.4,"aMS",%progbits,4
    .balign 4
.Lw:
    .long 0x41, 0x4200, 0x44, 0
    .section .data,"aw",%progbits
    .ascii "<SLOT-B>"
    .dc.a .Lw, .Lw + 4
    .section .note.GNU-stack,"",%progbits
