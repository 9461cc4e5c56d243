# /// case
# title = "A mergeable member goes with the COMDAT copy that loses"
# rules = ["gabi.comdat-deduplicated", "gabi.first-comdat-copy-wins"]
# needs = ["comdat"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# ///
# The copies hold different strings, so merging cannot hide which stays. Only <FIRST> should be in the output.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a text
    .section .rodata.str1.1,"aMSG",%progbits,1,signature,comdat
    .globl text
text:
    .asciz "<FIRST>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .rodata.str1.1,"aMSG",%progbits,1,signature,comdat
    .globl text
text:
    .asciz "<SECOND>"
    .section .note.GNU-stack,"",%progbits
