# /// case
# title = "SHF_GNU_RETAIN makes a section a root"
# rules = ["gabi.retained-section-survives", "gabi.needed-section-survives", "gabi.references-resolve"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Nothing refers to <KEEP-ME>. It should stay, and keep <FUNC-F>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .stamp,"aR",%progbits
    .ascii "<KEEP-ME>"
    .dc.a f
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .note.GNU-stack,"",%progbits
