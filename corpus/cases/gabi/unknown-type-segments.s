# /// case
# title = "Unrecognized sections go to segments by their flags"
# rules = ["gabi.unrecognized-segment-follows-flags", "gabi.unrecognized-section-kept"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Each of the three should be loaded with the access that it asks for.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd.r,"a",%0x6abc0001
    .ascii "<READ>"
    .section .odd.w,"aw",%0x6abc0001
    .ascii "<WRITE>"
    .section .odd.x,"ax",%0x6abc0001
    .ascii "<EXECUTE>."
    .section .note.GNU-stack,"",%progbits
