# /// case
# title = "A return address that an expression locates is followed"
# rules = ["sframe.rows-match-eh-frame", "sframe.rows-decode"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# After the push, the return address to use is at [rsp], not at CFA-8. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push (%rsp)
    .cfi_def_cfa_offset 16
    .cfi_escape 0x10,16,2,0x77,0  # DW_CFA_expression rip, DW_OP_breg7 0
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
    str x30,[sp,-16]!
    .cfi_def_cfa_offset 16
    .cfi_escape 0x10,30,2,0x8f,0    // DW_CFA_expression x30, DW_OP_breg31 0
    brk 0
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
