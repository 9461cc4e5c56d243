# /// case
# title = "An absolute symbol does not move with a PIE"
# rules = ["gabi.references-resolve"]
# needs = ["pie"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -pie a.o b.o -o out"]
# refusal = "fail"
# ///
# The other pointer does move.
#--- a.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
    .data
    .ascii "<TABLE>."
    pointer fixed
    pointer _start
#--- b.s
    .include "prelude.inc"
    .globl fixed
    .hidden fixed
    fixed = 0x12345
