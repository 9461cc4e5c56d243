# /// case
# title = "A return address that is saved alone is followed"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["aarch64", "aarch64_be"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The row has two words, and the second is the slot of x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    str x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset 30, -16
    ldr x30, [sp], 16
    .cfi_restore 30
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size _start,.-_start
