# /// case
# title = ".cfi_def_cfa_register keeps an offset that was set at the same address"
# rules = ["sframe.rows-match-eh-frame", "sframe.rows-decode"]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# Both directives follow one instruction, and together give CFA rbp+16. Skipping the function is fine.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    enter $0,$0
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp,-16
    .cfi_def_cfa_register %rbp
    leave
    .cfi_def_cfa %rsp,8
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
