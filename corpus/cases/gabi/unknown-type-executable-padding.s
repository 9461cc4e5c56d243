# /// case
# title = "Executable unrecognized sections are padded with zeros too"
# rules = [
#   "gabi.unrecognized-padding-zero",
#   "gabi.input-alignment-honoured",
#   "gabi.unrecognized-segment-follows-flags",
#   "gabi.unrecognized-section-kept",
# ]
# targets = ["any"]
# steps = ["ld a.o b.o c.o -o out"]
# refusal = "fail"
# ///
# Nop or trap fill is allowed only between sections of known types.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"ax",%0x6abc0001
    .ascii "<ODD-1>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"ax",%0x6abc0001
    .balign 64
    .ascii "<ODD-64>."
    .section .note.GNU-stack,"",%progbits
#--- c.s
    .section .odd,"ax",%0x6abc0001
    .balign 8
    .ascii "<ODD-8>"
    .section .note.GNU-stack,"",%progbits
