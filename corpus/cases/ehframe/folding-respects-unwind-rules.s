# /// case
# title = "Equal code with other unwind rules is not folded"
# rules = ["ehframe.folded-function-keeps-unwind-data"]
# needs = ["icf"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# ///
# Two cold fragments are one call each, but are reached with frames of different depths.
#--- a.s
    .include "prelude.inc"
    function _start
    call_to shallow
    call_to deep
    jump_to deep_too
    end_function _start
    function shallow
    .cfi_startproc
    .cfi_def_cfa_offset 16
    call_to give_up
    .cfi_endproc
    end_function shallow
    function deep
    .cfi_startproc
    .cfi_def_cfa_offset 64
    call_to give_up
    .cfi_endproc
    end_function deep
    function deep_too
    .cfi_startproc
    .cfi_def_cfa_offset 64
    call_to give_up
    .cfi_endproc
    end_function deep_too
    function give_up
    exit_with 1
    end_function give_up
