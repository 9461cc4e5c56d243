# /// case
# title = "Unrecognized sections keep their alignments, with zeros between them"
# rules = [
#   "gabi.input-alignment-honoured",
#   "gabi.unrecognized-padding-zero",
#   "gabi.unrecognized-sections-concatenated",
#   "gabi.unrecognized-section-kept",
# ]
# targets = ["any"]
# steps = ["ld a.o b.o c.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# The inputs ask for 1, 64 and 8. They should stay in order, padded with zeros, in a section aligned to 64.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-1>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"a",%0x6abc0001
    .balign 64
    .ascii "<ODD-64>."
    .section .note.GNU-stack,"",%progbits
#--- c.s
    .section .odd,"a",%0x6abc0001
    .balign 8
    .ascii "<ODD-8>"
    .section .note.GNU-stack,"",%progbits
