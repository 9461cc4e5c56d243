# /// case
# title = ".cfi_same_value ends a saved frame pointer"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# After the pop, rbp is no longer on the stack. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp,-16
    pop %rbp
    .cfi_def_cfa_offset 8
    .cfi_same_value %rbp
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
    .cfi_offset x29,-16
    .cfi_offset x30,-8
    ldp x29,x30,[sp],16
    .cfi_def_cfa_offset 0
    .cfi_same_value x29
    .cfi_same_value x30
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
