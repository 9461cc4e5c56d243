# /// case
# title = "The base lies as far from its file offset as the probed code does"
# rules = ["stapsdt.base-moves-with-code", "stapsdt.base-has-notes"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# perf takes a probe's file offset from that of .stapsdt.base.
#--- main.s
    .include "prelude.inc"
    probe_base
    function _start
    probe start
    end_function _start
