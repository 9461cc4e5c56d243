# /// case
# title = "Garbage collection follows references through a section of unknown type"
# rules = ["gabi.unrecognized-section-kept", "gabi.needed-section-survives", "gabi.references-resolve"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <ODD-BODY> is live, and keeps <FUNC-F>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a odd
    .section .odd,"a",%0x6abc0001
odd:
    .ascii "<ODD-BODY>"
    .dc.a f
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .note.GNU-stack,"",%progbits
