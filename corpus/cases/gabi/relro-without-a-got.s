# /// case
# title = "PT_GNU_RELRO spares .data in a program that has no GOT"
# rules = ["gabi.relro-spares-writable-data"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -z relro a.o -o out"]
# refusal = "unsupported"
# ///
# Only .init_array is constant after relocation, and .data follows it directly.
#--- a.s
    .include "prelude.inc"
    function _start
    exit_with 0
    end_function _start
    .section .init_array,"aw",%init_array
    pointer _start
    .data
    .ascii "<DATA>"
