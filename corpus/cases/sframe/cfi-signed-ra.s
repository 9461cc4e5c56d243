# /// case
# title = "A signed return address and its key are marked"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["aarch64", "aarch64_be"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The return address is signed with the B key from the second instruction to the last but one.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    .cfi_b_key_frame
    hint 27  // pacibsp
    .cfi_negate_ra_state
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset 29, -16
    .cfi_offset 30, -8
    ldp x29, x30, [sp], 16
    .cfi_restore 30
    .cfi_restore 29
    .cfi_def_cfa_offset 0
    hint 31  // autibsp
    .cfi_negate_ra_state
    ret
    .cfi_endproc
    .size _start,.-_start
