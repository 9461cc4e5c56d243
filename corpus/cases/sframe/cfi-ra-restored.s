# /// case
# title = ".cfi_restore brings the return address back to the stack"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# The return address is in rdi from +1, and at CFA-8 again from +2. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    pop %rdi
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip,%rdi
    push %rdi
    .cfi_adjust_cfa_offset 8
    .cfi_restore %rip
    xor %edi,%edi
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
    mov x9,x30
    .cfi_register x30,x9
    mov x30,x9
    .cfi_restore x30
    mov x9,0
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
