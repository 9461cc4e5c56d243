# /// case
# title = "An ordinary frame is translated"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The CFA moves from rsp to rbp and back, with an early return between a remembered and a restored state.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp,-16
    mov %rsp,%rbp
    .cfi_def_cfa_register %rbp
    jz 1f
    pop %rbp
    .cfi_remember_state
    .cfi_def_cfa %rsp,8
    ret
1:  .cfi_restore_state
    .skip 300,0x90
    pop %rbp
    .cfi_def_cfa %rsp,8
    ret
    .cfi_endproc
    .size _start,.-_start
