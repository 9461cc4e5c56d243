# /// case
# title = "The search table is sorted by address, not by the order of the FDEs"
# rules = [
#     "ehframe.search-table-right",
#     "ehframe.no-fde-hidden",
#     "ehframe.no-fde-of-dead-code",
#     "ehframe.function-keeps-fde",
#     "ehframe.cfa-not-below-stack-pointer",
# ]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --eh-frame-hdr --gc-sections a.o -o out"]
# vary = ["partial", "reordered", "rewritten", "stripped", "archived", "crel"]
# refusal = "fail"
# ///
# The FDE of `late` comes before that of `early`, and one function is collected.
#--- a.s
    .include "prelude.inc"
    function _start
    .cfi_startproc
    call_to early
    call_to late
    call_to bare
    .cfi_endproc
    end_function _start
    .section .text.early,"ax",%progbits
    function late
    .cfi_startproc
    open_frame
    set_result 1
    close_frame
    return
    .cfi_endproc
    end_function late
    function dead
    .cfi_startproc
    open_frame
    set_result 2
    close_frame
    return
    .cfi_endproc
    end_function dead
    function early
    .cfi_startproc
    open_frame
    set_result 3
    close_frame
    return
    .cfi_endproc
    end_function early
    constant_function bare, 4
