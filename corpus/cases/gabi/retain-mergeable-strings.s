# /// case
# title = "SHF_GNU_RETAIN keeps the strings of a mergeable section"
# rules = ["gabi.retained-section-survives"]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# ///
# Nothing refers to the string, so only its section's R flag keeps <KEEP-ME> in the output.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .rodata.str1.1,"aMSR",%progbits,1
    .asciz "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
