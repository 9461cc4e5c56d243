# /// case
# title = "A frame pointer that is an offset from the CFA is followed"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The caller's rbp is the CFA plus 16, and is in no slot. Skipping the function is fine.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    nop
    .cfi_val_offset %rbp,16
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
