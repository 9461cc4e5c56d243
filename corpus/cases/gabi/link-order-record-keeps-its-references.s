# /// case
# title = "What a live record refers to stays"
# rules = ["gabi.link-order-shares-fate", "gabi.needed-section-survives", "gabi.references-resolve"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <META-F> is live because f is, so <HELPER> should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .meta,"ao",%progbits,f
    .ascii "<META-F>"
    .dc.a helper
    .section .rodata.helper,"a",%progbits
helper:
    .ascii "<HELPER>"
    .section .note.GNU-stack,"",%progbits
