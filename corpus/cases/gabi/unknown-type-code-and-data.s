# /// case
# title = "Executable and writable sections share a name and an unknown type"
# rules = [
#   "gabi.unlike-sections-kept-apart",
#   "gabi.unrecognized-segment-follows-flags",
#   "gabi.unrecognized-section-kept",
# ]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# partial-link = true
# ///
# Joining them needs a segment that is both writable and executable.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"ax",%0x6abc0001
    .ascii "<ODD-CODE>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"aw",%0x6abc0001
    .ascii "<ODD-DATA>"
    .section .note.GNU-stack,"",%progbits
