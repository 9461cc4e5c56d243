# /// case
# title = "Sections of one unknown type that arrive together stay together"
# rules = ["gabi.unrecognized-type-placed-together", "gabi.unrecognized-section-kept"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# The inputs have types A, A, B. The two of type A should be neighbours in one segment.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd1,"a",%0x6abc0001
    .ascii "<TYPE-A-1>"
    .section .odd2,"a",%0x6abc0001
    .ascii "<TYPE-A-2>"
    .section .odd3,"a",%0x6abc0002
    .ascii "<TYPE-B>"
    .section .note.GNU-stack,"",%progbits
