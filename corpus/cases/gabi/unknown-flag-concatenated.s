# /// case
# title = "Sections with the same unknown OS-specific flag are concatenated"
# rules = ["gabi.unrecognized-sections-concatenated", "gabi.needed-section-survives"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# One output section should hold <ODD-A> and then <ODD-B>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"0x800002",%progbits
    .ascii "<ODD-A>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"0x800002",%progbits
    .ascii "<ODD-B>"
    .section .note.GNU-stack,"",%progbits
