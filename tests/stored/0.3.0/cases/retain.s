# /// case
# title = "SHF_GNU_RETAIN survives a partial link"
# rules = ["gabi.retained-section-survives"]
# needs = ["gc-sections", "relocatable"]
# targets = ["any"]
# steps = ["ld -r main.o stamp.o -o mid.o", "ld --gc-sections mid.o -o out"]
# refusal = "fail"
# ///
# Nothing refers to .stamp, so only its R flag keeps <KEEP-ME> in the output.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- stamp.s
    .section .stamp,"aR",%progbits
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
