# /// case
# title = "Directives around an empty alignment give one row"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The alignment adds no byte, so both directives are at one address.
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
