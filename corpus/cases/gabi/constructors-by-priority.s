# /// case
# title = "Constructors and destructors are sorted by priority, across objects"
# rules = ["gabi.constructors-run-once", "gabi.constructors-in-priority-order"]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --gc-sections a.o b.o -o out"]
# vary = ["partial", "rewritten", "stripped", "archived", "crel"]
# refusal = "fail"
# ///
# Nothing but the arrays refers to the functions. A priority counts as a number: 99 comes before 200.
#--- a.s
    .include "prelude.inc"
    function _start
    address_of __init_array_start
    address_of __init_array_end
    end_function _start
    constant_function late_a, 11
    constant_function at_300, 12
    constant_function end_a, 13
    .section .init_array,"aw",%init_array
    pointer late_a
    .section .init_array.00300,"aw",%init_array
    pointer at_300
    .section .fini_array,"aw",%fini_array
    pointer end_a
#--- b.s
    .include "prelude.inc"
    constant_function late_b, 21
    constant_function at_200, 22
    constant_function at_99, 23
    constant_function end_200, 24
    .section .init_array,"aw",%init_array
    pointer late_b
    .section .init_array.00200,"aw",%init_array
    pointer at_200
    .section .init_array.99,"aw",%init_array
    pointer at_99
    .section .fini_array.00200,"aw",%fini_array
    pointer end_200
