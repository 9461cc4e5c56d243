# /// case
# title = "SHF_GNU_RETAIN keeps an unloaded section"
# rules = ["gabi.retained-section-survives"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Nothing else of b.o is used, and <KEEP-ME> should still stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .stamp,"R",%progbits
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
