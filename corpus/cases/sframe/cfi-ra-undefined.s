# /// case
# title = "An undefined return address ends the trace"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# As in a program's entry point, there is no caller. Skipping the function is fine.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    .cfi_undefined %rip
    xor %ebp,%ebp
    hlt
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
