# /// case
# title = "Callers of two interposable functions are not folded"
# rules = ["reloc.imports-bind"]
# needs = ["icf", "shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared --icf=all a.o -o out"]
# refusal = "fail"
# ///
# `left` and `right` are equal here, but another module may replace either.
#--- a.s
    .include "prelude.inc"
    constant_function left, 77
    constant_function right, 77
    function calls_left
    call_to left
    return
    end_function calls_left
    function calls_right
    call_to right
    return
    end_function calls_right
