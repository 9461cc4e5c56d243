# /// case
# title = "Nested .cfi_remember_state is a stack"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The two restores should give CFA rsp+24 and then rsp+16. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push %rax
    .cfi_def_cfa_offset 16
    .cfi_remember_state
    push %rax
    .cfi_def_cfa_offset 24
    .cfi_remember_state
    push %rax
    .cfi_def_cfa_offset 32
    pop %rax
    .cfi_restore_state
    pop %rax
    .cfi_restore_state
    pop %rax
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
#--- a.s aarch64
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    sub sp,sp,16
    .cfi_def_cfa_offset 16
    .cfi_remember_state
    sub sp,sp,16
    .cfi_def_cfa_offset 32
    .cfi_remember_state
    sub sp,sp,16
    .cfi_def_cfa_offset 48
    add sp,sp,16
    .cfi_restore_state
    add sp,sp,16
    .cfi_restore_state
    add sp,sp,16
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
