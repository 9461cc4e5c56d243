# /// case
# title = "SHF_GNU_RETAIN survives when -r joins its section to a plain one of the same name"
# rules = ["gabi.retained-section-survives"]
# needs = ["relocatable", "gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -r a.o b.o -o mid.o", "ld --gc-sections main.o mid.o -o out"]
# refusal = "fail"
# ///
# Only the second .data has the R flag. Whether -r joins the two or not, <KEEP-ME> should be in the output.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- a.s
    .data
    .ascii "<PLAIN>."
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .data,"awR",%progbits,unique,1
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
