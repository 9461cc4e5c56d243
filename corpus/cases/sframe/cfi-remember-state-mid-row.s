# /// case
# title = ".cfi_remember_state saves the state where it stands"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The state is saved between two changes at one address. The restore should give CFA rsp+16. Skipping the function is
# fine.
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
    .cfi_offset %rbp,-16
    push %rax
    .cfi_def_cfa_offset 24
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
    stp x29,x30,[sp,-16]!
    .cfi_def_cfa_offset 16
    .cfi_remember_state
    .cfi_offset x29,-16
    .cfi_offset x30,-8
    sub sp,sp,16
    .cfi_def_cfa_offset 32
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
