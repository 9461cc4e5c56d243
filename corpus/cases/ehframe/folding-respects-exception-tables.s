# /// case
# title = "Equal code with other exception tables is not folded"
# rules = ["ehframe.folded-function-keeps-unwind-data", "ehframe.personality-and-lsda-kept"]
# needs = ["icf"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# ///
# The functions differ only in what they catch.
#--- a.s
    .include "prelude.inc"
    function _start
    call_to left
    call_to right
    return
    end_function _start
    function left
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, left_table
    open_frame
    set_result 1
    close_frame
    return
    .cfi_endproc
    end_function left
    .section .gcc_except_table.left,"a",%progbits
left_table:
    .ascii "the handlers of left"
    function right
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, right_table
    open_frame
    set_result 1
    close_frame
    return
    .cfi_endproc
    end_function right
    .section .gcc_except_table.right,"a",%progbits
right_table:
    .ascii "the handlers of right"
    constant_function personality, 4
