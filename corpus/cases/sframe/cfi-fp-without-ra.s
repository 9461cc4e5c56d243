# /// case
# title = "A frame pointer that is saved alone is not taken for the return address"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["aarch64", "aarch64_be"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# x30 stays in its register. Skipping the function is fine.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    str x29, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset 29, -16
    ldr x29, [sp], 16
    .cfi_restore 29
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
