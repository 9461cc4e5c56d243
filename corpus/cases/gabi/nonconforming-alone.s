# /// case
# title = "SHF_OS_NONCONFORMING alone is no reason to refuse"
# rules = ["gabi.needed-section-survives"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# The section has the flag 0x100, but no unknown type or flag, so it should be linked.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"0x102",%progbits
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
