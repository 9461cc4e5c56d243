# /// case
# title = "Each entry of a .ctors section keeps its place in the order, in a PIE too"
# rules = ["gabi.references-resolve"]
# needs = ["pie"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -pie a.o -o out"]
# refusal = "fail"
# ///
# .ctors runs backwards. A linker that moves it into .init_array must turn the words round, and their relocations too.
#--- a.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
    constant_function first, 1
    constant_function second, 2
    .section .ctors,"aw",%progbits
    .balign 8
list:
    .dc.a second, first
