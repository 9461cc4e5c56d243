# /// case
# title = ".cfi_def_cfa_register keeps an offset that was set at the same address"
# rules = ["sframe.rows-match-eh-frame", "sframe.rows-decode"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# Both directives follow one instruction, and together give CFA rbp+16. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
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
#--- a.s aarch64
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    stp x29,x30,[sp,-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29,-16
    .cfi_offset x30,-8
    sub x29,sp,16
    .cfi_def_cfa_offset 32
    .cfi_def_cfa_register x29
    ldp x29,x30,[sp],16
    .cfi_def_cfa sp,0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
