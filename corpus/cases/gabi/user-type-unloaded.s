# /// case
# title = "A section of a user type, unloaded"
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
    .section .odd,"",%0x80001234
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
