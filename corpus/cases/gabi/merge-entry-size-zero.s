# /// case
# title = "A SHF_MERGE section with an entry size of 0"
# rules = ["gabi.merge-choice"]
# targets = ["any"]
# steps = ["patch a.o .const:sh_flags|=0x10", "ld a.o -o out"]
# refusal = "observed"
# ///
# It has no elements, so the object is faulty. A linker may leave it whole, split it into bytes or refuse.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a data
    .section .const,"a",%progbits
data:
    .ascii "<CONSTANT>"
    .section .note.GNU-stack,"",%progbits
