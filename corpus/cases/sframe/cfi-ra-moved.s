# /// case
# title = "A return address away from CFA-8 is followed"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# After the push, the copy at CFA-16 is the one to use. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push (%rsp)
    .cfi_def_cfa_offset 16
    .cfi_offset %rip,-16
    movq $0,8(%rsp)
    ret $8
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
    str x30,[sp,-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30,-16
    str x30,[sp,8]
    .cfi_offset x30,-8
    brk 0
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
