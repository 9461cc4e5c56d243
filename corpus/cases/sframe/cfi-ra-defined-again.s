# /// case
# title = "A return address can be defined again"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# Only the second instruction has no caller. Skipping the function is fine.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    nop
    .cfi_undefined %rip
    nop
    .cfi_offset %rip,-8
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
