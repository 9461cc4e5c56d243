# /// case
# title = "An unknown OS-specific flag is cleared in the output"
# rules = ["gabi.unrecognized-flags-removed", "gabi.needed-section-survives"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# The section should be kept, without the unassigned bit 0x800000.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"0x800002",%progbits
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
