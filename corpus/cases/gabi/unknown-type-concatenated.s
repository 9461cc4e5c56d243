# /// case
# title = "Loaded sections of an unknown OS type are concatenated"
# rules = [
#   "gabi.unrecognized-section-kept",
#   "gabi.unrecognized-sections-concatenated",
#   "gabi.unrecognized-segment-follows-flags",
#   "gabi.contents-copied",
# ]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# One output section of type 0x6abc0001 should hold <ODD-A> and then <ODD-B>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-A>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-B>"
    .section .note.GNU-stack,"",%progbits
