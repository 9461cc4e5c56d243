# /// case
# title = "Garbage collection does not hide a duplicate definition"
# rules = ["gabi.duplicate-definition-refused"]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [{ refuse = "ld --gc-sections main.o a.o b.o -o out", twin = "ld --gc-sections main.o a.o -o twin" }]
# upstream = ["https://github.com/rui314/mold/issues/1414"]
# refusal = "fail"
# ///
# Symbols are resolved before anything is collected. The program uses one definition, and the other is dead.
#--- main.s
    .include "prelude.inc"
    function _start
    call_to pick
    end_function _start
#--- a.s
    .include "prelude.inc"
    constant_function pick, 1
#--- b.s
    .include "prelude.inc"
    constant_function pick, 2
