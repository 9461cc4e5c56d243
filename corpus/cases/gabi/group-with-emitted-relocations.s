# /// case
# title = "--emit-relocs leaves no SHF_GROUP in a linked file"
# rules = ["gabi.groups-only-in-objects"]
# needs = ["emit-relocs"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --emit-relocs a.o -o out"]
# refusal = "fail"
# ///
# The input's relocation section is a group member. The output has no groups, so its copy should lose the flag.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .table,"aG",%progbits,signature,comdat
    .ascii "<MEMBER>"
    .dc.a _start
    .section .note.GNU-stack,"",%progbits
