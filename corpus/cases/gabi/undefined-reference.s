# /// case
# title = "A reference to a global that nothing defines is refused"
# rules = ["gabi.undefined-reference-refused"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [{ refuse = "ld main.o -o out", twin = "ld main.o a.o -o twin" }]
# refusal = "fail"
# ///
# The twin has the definition.
#--- main.s
    .include "prelude.inc"
    function _start
    call_to pick
    end_function _start
#--- a.s
    .include "prelude.inc"
    constant_function pick, 1
