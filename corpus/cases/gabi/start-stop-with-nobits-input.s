# /// case
# title = "__start_ and __stop_ enclose a section that has no contents in one object"
# rules = ["gabi.start-stop-enclose-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# ///
# The two inputs differ in type, so a linker may be tempted to make two output sections.
#--- a.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
    .data
    .ascii "<BOUNDS>"
    pointer __start_entries
    pointer __stop_entries
    .section entries,"aw",%progbits
    .ascii "<FILLED>"
#--- b.s
    .include "prelude.inc"
    .section entries,"aw",%nobits
    .globl zeroed
zeroed:
    .zero 16
