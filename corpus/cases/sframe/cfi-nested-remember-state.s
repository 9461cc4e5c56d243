# /// case
# title = "Nested .cfi_remember_state is a stack"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The two restores should give CFA rsp+24 and then rsp+16. Skipping the function is fine.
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
