# /// case
# title = "FDEs are right when they do not begin their output section"
# rules = ["ehframe.function-keeps-fde"]
# needs = ["script"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -T script.ld a.o -o out"]
# upstream = ["https://github.com/llvm/llvm-project/pull/65966"]
# refusal = "fail"
# ///
# Their addresses are relative to their own place.
#--- a.s
    .include "prelude.inc"
    function _start
    .cfi_startproc
    open_frame
    set_result 1
    close_frame
    return
    .cfi_endproc
    end_function _start
#--- script.ld
SECTIONS {
    . = 0x400000 + SIZEOF_HEADERS;
    .text : { *(.text .text.*) }
    .eh_frame : { . += 64; *(.eh_frame) }
}
