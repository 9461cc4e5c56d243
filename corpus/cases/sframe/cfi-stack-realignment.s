# /// case
# title = "A realigned stack is followed"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# GCC's sequence for a realigned frame gives the CFA and rbp by expressions, which version 3 can hold. Skipping the
# function is fine.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    lea 8(%rsp),%r10
    .cfi_def_cfa %r10,0
    and $-32,%rsp
    push -8(%r10)
    push %rbp
    mov %rsp,%rbp
    .cfi_escape 0x10,6,2,0x76,0  # rbp is at [rbp]
    push %r10
    .cfi_escape 0x0f,3,0x76,0x78,6  # the CFA is [rbp-8]
    pop %r10
    .cfi_def_cfa %r10,0
    pop %rbp
    lea -8(%r10),%rsp
    .cfi_def_cfa %rsp,8
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
