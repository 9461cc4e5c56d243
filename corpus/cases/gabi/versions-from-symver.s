# /// case
# title = "Each version of a symbol is exported once, and .symver wins over the script"
# rules = ["gabi.exports-as-declared"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared --version-script=lib.map a.o -o out"]
# refusal = "fail"
# ///
#--- a.s
    .include "prelude.inc"
    constant_function old_answer, 11
    constant_function new_answer, 12
    constant_function plain, 13
    .symver old_answer, answer@V1
    .symver new_answer, answer@@V2
#--- lib.map
V1 { global: plain; answer; local: *; };
V2 { global: answer; } V1;
