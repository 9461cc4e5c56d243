# /// case
# title = "A section of a user type, loaded"
# rules = ["gabi.undecided-section-choice"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/rui314/mold/issues/1215", "https://github.com/llvm/llvm-project/issues/84812"]
# ///
# The rules for unrecognized sections cover only the OS range, so the linker may keep, drop or refuse it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x80001234
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
