# /// case
# title = "A hidden reference must be defined in the same link"
# rules = ["gabi.undefined-reference-refused"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [{ refuse = "ld -shared lib.o -o out", twin = "ld -shared lib.o a.o -o twin" }]
# refusal = "fail"
# ///
# No other module can satisfy it.
#--- lib.s
    .include "prelude.inc"
    .hidden pick
    .data
    pointer pick
#--- a.s
    .include "prelude.inc"
    constant_function pick, 1
