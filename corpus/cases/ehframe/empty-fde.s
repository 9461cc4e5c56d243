# /// case
# title = "An FDE of no size does not hide the function at its address"
# rules = ["ehframe.no-fde-hidden", "ehframe.search-table-right", "ehframe.function-keeps-fde"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --eh-frame-hdr a.o -o out"]
# upstream = ["https://github.com/rui314/mold/issues/1648"]
# refusal = "fail"
# ///
# Compilers write such an FDE for a function that is unreachable from its start. Here it comes second.
#--- a.s
    .include "prelude.inc"
    .subsection 1
    .globl _start
_start:
    .cfi_startproc
    open_frame
    close_frame
    return
    .cfi_endproc
    .subsection 0
    .cfi_startproc
    .cfi_endproc
