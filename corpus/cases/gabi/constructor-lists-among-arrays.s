# /// case
# title = "A function in .ctors.N runs, in its turn among those of .init_array.N"
# rules = ["gabi.constructors-run-once", "gabi.constructors-in-priority-order"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld a.o -o out"]
# upstream = ["https://github.com/rui314/mold/issues/820"]
# refusal = "fail"
# ///
# No start file here runs .ctors, as none of a current GCC does. Its priority is 65535 - N.
#--- a.s
    .include "prelude.inc"
    function _start
    address_of __init_array_start
    address_of __init_array_end
    end_function _start
    constant_function early, 11
    constant_function late, 12
    .section .init_array.00300,"aw",%init_array
    pointer late
    .section .ctors.65335,"aw",%progbits
    pointer early
