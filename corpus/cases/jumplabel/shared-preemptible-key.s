# /// case
# title = "A preemptible key does not leave a shared object unloadable"
# rules = ["jumplabel.no-dynamic-relocation"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld -shared lib.o -o libkeys.so"]
# refusal = "observed"
# ///
# The record needs a fixed distance to a key that another file may define. A linker may refuse that; one that passes
# R_X86_64_PC64 on makes a library that glibc does not load. Hidden visibility is the cure.
#--- lib.s
    .include "prelude.inc"
    function use_a
    static_branch key_a
    end_function use_a
    .bss
    .balign 8
    .globl key_a
key_a:
    .zero 16
