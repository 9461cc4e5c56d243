# /// case
# title = "A section of an unknown processor type"
# rules = ["gabi.undecided-section-choice"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "observed"
# ///
# The rules for unrecognized sections cover only the OS range, so the linker may keep, drop or refuse it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x70abc001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
