# /// case
# title = "A kept function keeps its FDE, personality routine and exception table"
# rules = ["ehframe.function-keeps-fde", "ehframe.personality-and-lsda-kept"]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --gc-sections --eh-frame-hdr a.o -o out"]
# refusal = "fail"
# partial-link = true
# vary = ["reordered", "rewritten", "stripped", "archived", "crel"]
# ///
# Only .eh_frame refers to the routine and the tables. The FDE of `dead` lies between the live ones.
#--- a.s
    .include "prelude.inc"
    function _start
    .cfi_startproc
    call_to left
    call_to right
    return
    .cfi_endproc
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
    function dead
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, dead_table
    open_frame
    set_result 2
    close_frame
    return
    .cfi_endproc
    end_function dead
    .section .gcc_except_table.dead,"a",%progbits
dead_table:
    .ascii "the handlers of dead"
    function right
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, right_table
    open_frame
    set_result 3
    close_frame
    return
    .cfi_endproc
    end_function right
    .section .gcc_except_table.right,"a",%progbits
right_table:
    .ascii "the handlers of right"
    constant_function personality, 4
