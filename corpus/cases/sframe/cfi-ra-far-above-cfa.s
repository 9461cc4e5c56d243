# /// case
# title = "A return address 128 bytes or more above the CFA keeps its sign"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# As in glibc's setcontext, the CFA is a context structure in rdx, and the return address is at offset 168 of it.
# Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    mov %rdi,%rdx
    .cfi_def_cfa %rdx,0
    .cfi_offset %rip,168
    jmp *168(%rdx)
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
    mov x2,x0
    .cfi_def_cfa x2,0
    .cfi_offset x30,168
    brk 0
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
