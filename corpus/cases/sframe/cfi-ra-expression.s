# /// case
# title = "A return address that an expression locates is followed"
# rules = ["sframe.rows-match-eh-frame", "sframe.rows-decode"]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# After the push, the return address to use is at [rsp], not at CFA-8. Skipping the function is fine.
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
