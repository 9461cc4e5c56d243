# /// case
# title = "Probes stay on their sites when the calls between them are relaxed"
# rules = ["stapsdt.link-keeps-probes", "stapsdt.site-is-nop", "stapsdt.site-is-in-code"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# On RISC-V each call may shrink, which moves every later site.
#--- main.s
    .include "prelude.inc"
    probe_base
    function _start
    probe first
    call_to work
    probe second
    call_to work
    probe third
    exit_with 0
    end_function _start
    constant_function work, 1
