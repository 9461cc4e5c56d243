# /// case
# title = "An ordinary frame is translated"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The CFA moves from rsp to rbp and back, with an early return between a remembered and a restored state.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp,-16
    mov %rsp,%rbp
    .cfi_def_cfa_register %rbp
    jz 1f
    pop %rbp
    .cfi_remember_state
    .cfi_def_cfa %rsp,8
    ret
1:  .cfi_restore_state
    .skip 300,0x90
    pop %rbp
    .cfi_def_cfa %rsp,8
    ret
    .cfi_endproc
    .size _start,.-_start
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
    mov x29,sp
    .cfi_def_cfa_register x29
    cbz x0,1f
    ldp x29,x30,[sp],16
    .cfi_remember_state
    .cfi_def_cfa sp,0
    .cfi_restore x29
    .cfi_restore x30
    ret
1:  .cfi_restore_state
    .rept 75
    nop
    .endr
    ldp x29,x30,[sp],16
    .cfi_def_cfa sp,0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
    .size _start,.-_start
