# /// case
# title = "A CFA that is based on neither rsp nor rbp is followed"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# As in the dynamic linker's resolver, rbx holds the frame while rsp is aligned. Skipping the function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    mov %rsp,%rbx
    .cfi_def_cfa_register %rbx
    and $-64,%rsp
    mov %rbx,%rsp
    .cfi_def_cfa_register %rsp
    pop %rbx
    .cfi_def_cfa_offset 8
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
    mov x19,sp
    .cfi_def_cfa_register x19
    and sp,x19,-64
    mov sp,x19
    .cfi_def_cfa_register sp
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
