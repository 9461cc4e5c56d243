# /// case
# title = "Under --as-needed, DT_NEEDED has the library that is used and not the other"
# rules = ["gabi.imports-as-declared"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [
#     "ld -shared used.o -o libused.so",
#     "ld -shared unused.o -o libunused.so",
#     "ld -dynamic-linker {loader} main.o --as-needed libunused.so libused.so -o out",
# ]
# refusal = "fail"
# ///
#--- used.s
    .include "prelude.inc"
    constant_function used, 11
#--- unused.s
    .include "prelude.inc"
    constant_function unused, 12
#--- main.s
    .include "prelude.inc"
    function _start
    call_to used
    end_function _start
