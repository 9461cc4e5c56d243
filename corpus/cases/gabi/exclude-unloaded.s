# /// case
# title = "An unloaded SHF_EXCLUDE section is left out"
# rules = ["gabi.excluded-section-dropped", "gabi.no-excluded-section-in-output"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <EXCLUDED> should not be in the output.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .private,"e",%progbits
    .ascii "<EXCLUDED>"
    .section .note.GNU-stack,"",%progbits
