# /// case
# title = "LLVM's table of significant addresses is left out of a program"
# rules = ["gabi.no-excluded-section-in-output"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# It has SHF_EXCLUDE, and here the sh_link of 0 that strip and `ld -r` leave.
#--- a.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
    .section .llvm_addrsig,"e",%0x6fff4c03
    .uleb128 1
