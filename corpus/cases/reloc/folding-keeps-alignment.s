# /// case
# title = "A folded function keeps its own alignment"
# rules = ["gabi.input-alignment-honoured"]
# needs = ["icf"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/rui314/mold/issues/1596"]
# ///
# Only the second of two equal functions asks for 64 bytes.
#--- a.s
    .include "prelude.inc"
    function _start
    .balign 64
    call_to loose
    call_to strict
    return
    end_function _start
    function loose
    .rept 3
    set_result 77
    .endr
    return
    end_function loose
    function strict
    .balign 64
    .rept 3
    set_result 77
    .endr
    return
    end_function strict
