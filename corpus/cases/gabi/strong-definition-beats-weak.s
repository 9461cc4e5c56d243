# /// case
# title = "A global definition beats a weak one, whichever comes first"
# rules = ["reloc.code-reaches-target", "gabi.references-resolve"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld a.o b.o -o out", { run = "out" }]
# vary = ["partial", "reordered", "rewritten", "stripped", "archived", "crel"]
# refusal = "fail"
# ///
# Each object defines one name weakly and the other strongly.
#--- a.s
    .include "prelude.inc"
    function _start
    call_to first
    expect_result 1
    call_to second
    expect_result 2
    exit_with 0
    end_function _start
    constant_function first, 1
    .text
    .weak second
second:
    set_result 8
    return
    .data
    pointer second
#--- b.s
    .include "prelude.inc"
    constant_function second, 2
    .text
    .weak first
first:
    set_result 9
    return
