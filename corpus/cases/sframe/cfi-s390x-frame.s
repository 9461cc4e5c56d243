# /// case
# title = "An s390x frame is translated"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["s390x"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The CFA offset is stored less 160 and divided by 8.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    stmg %r11,%r15,88(%r15)
    .cfi_offset 11,-72
    .cfi_offset 14,-48
    .cfi_offset 15,-40
    aghi %r15,-160
    .cfi_def_cfa_offset 320
    lmg %r11,%r15,248(%r15)
    .cfi_restore 15
    .cfi_restore 14
    .cfi_restore 11
    .cfi_def_cfa_offset 160
    br %r14
    .cfi_endproc
    .size _start,.-_start
