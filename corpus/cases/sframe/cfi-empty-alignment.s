# /// case
# title = "Directives around an empty alignment give one row"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The alignment adds no byte, so both directives are at one address.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .p2align 0
    .cfi_offset %rbp,-16
    hlt
    .cfi_endproc
    .size _start,.-_start
#--- a.s aarch64
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    stp x29,x30,[sp,-16]!
    .cfi_def_cfa_offset 16
    .p2align 0
    .cfi_offset x29,-16
    .cfi_offset x30,-8
    brk 0
    .cfi_endproc
    .size _start,.-_start
