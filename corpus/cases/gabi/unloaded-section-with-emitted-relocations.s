# /// case
# title = "Under --emit-relocs, a section that is not loaded has no address"
# rules = ["gabi.special-sections-as-listed"]
# needs = ["emit-relocs"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --emit-relocs a.o -o out"]
# refusal = "fail"
# ///
# A linker may keep the empty .note.GNU-stack for the sake of its section symbol.
#--- a.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
    .data
    pointer _start
    .section .note.GNU-stack,"",%progbits
