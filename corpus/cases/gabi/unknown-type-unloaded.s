# /// case
# title = "Unloaded sections of an unknown OS type are concatenated"
# rules = ["gabi.unrecognized-section-kept", "gabi.unrecognized-sections-concatenated"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Without SHF_ALLOC too, one output section should hold <ODD-A> and then <ODD-B>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"",%0x6abc0001
    .ascii "<ODD-A>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"",%0x6abc0001
    .ascii "<ODD-B>"
    .section .note.GNU-stack,"",%progbits
