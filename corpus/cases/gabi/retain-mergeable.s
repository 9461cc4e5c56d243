# /// case
# title = "SHF_GNU_RETAIN keeps a mergeable string"
# rules = ["gabi.retained-section-survives"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# ///
# Nothing refers to <KEEP-ME>, and it should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .rodata.id,"aMSR",%progbits,1
    .asciz "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
