# /// case
# title = "A retained member keeps its whole group"
# rules = ["gabi.group-is-one-unit", "gabi.retained-section-survives"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# ///
# Nothing refers to the group. <KEEP-ME> should stay, and <FUNC-F> with it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FUNC-F>"
    .section .data.f,"awRG",%progbits,f,comdat
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
