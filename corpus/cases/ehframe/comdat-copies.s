# /// case
# title = "Only the FDE of the COMDAT copy that is kept stays"
# rules = [
#     "ehframe.search-table-right",
#     "ehframe.no-fde-hidden",
#     "ehframe.no-fde-of-dead-code",
#     "ehframe.function-keeps-fde",
# ]
# needs = ["comdat"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --eh-frame-hdr a.o b.o -o out"]
# vary = ["partial", "gc"]
# refusal = "fail"
# ///
# In b.s the FDE of the losing copy comes before a live one.
#--- a.s
    .include "prelude.inc"
    function _start
    .cfi_startproc
    call_to shared
    call_to after
    .cfi_endproc
    end_function _start
    inline_function shared
    .cfi_startproc
    open_frame
    set_result 1
    close_frame
    return
    .cfi_endproc
    end_function shared
#--- b.s
    .include "prelude.inc"
    inline_function shared
    .cfi_startproc
    open_frame
    set_result 1
    close_frame
    return
    .cfi_endproc
    end_function shared
    function after
    .cfi_startproc
    open_frame
    set_result 2
    close_frame
    return
    .cfi_endproc
    end_function after
