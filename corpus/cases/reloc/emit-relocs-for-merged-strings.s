# /// case
# title = "--emit-relocs keeps a reference to a string whose tail was merged"
# rules = ["reloc.written-relocations-agree"]
# needs = ["emit-relocs", "pie"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -pie -O2 --emit-relocs a.o -o out"]
# refusal = "fail"
# ///
# Each pointer should keep a relocation that leads to its string.
#--- a.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
    .section .rodata.str1.1,"aMS",%progbits,1
.Lwhole:
    .asciz "whole"
.Ltail:
    .asciz "hole"
    .data
    pointer .Lwhole
    pointer .Ltail
