# /// case
# title = "Two global definitions of one name are refused"
# rules = ["gabi.duplicate-definition-refused"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [{ refuse = "ld main.o a.o b.o -o out", twin = "ld main.o a.o -o twin" }]
# refusal = "fail"
# ///
# The twin has one of them.
#--- main.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
#--- a.s
    .include "prelude.inc"
    constant_function pick, 1
#--- b.s
    .include "prelude.inc"
    constant_function pick, 2
