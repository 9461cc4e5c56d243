# /// case
# title = "A frame pointer saved at an address relative to rsp is followed"
# rules = ["sframe.rows-match-eh-frame", "sframe.rows-decode"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# After the store, rbp is at [rsp+8]. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    mov %rbp,8(%rsp)
    .cfi_escape 0x10,6,2,0x77,8  # DW_CFA_expression rbp, DW_OP_breg7 8
    ret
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
    str x29,[sp,8]
    .cfi_escape 0x10,29,2,0x8f,8    // DW_CFA_expression x29, DW_OP_breg31 8
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
