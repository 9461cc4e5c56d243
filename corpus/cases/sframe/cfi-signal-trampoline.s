# /// case
# title = "A signal trampoline that cannot be described is only marked"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# As in glibc, the CFA is loaded from the signal context. An FDE with the mark and no rows is right. Skipping the
# function is fine.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    .cfi_signal_frame
    .cfi_escape 0x0f,4,0x77,0xa0,1,6  # the CFA is [rsp+160]
    .cfi_escape 0x10,16,3,0x77,0xa8,1  # the return address is at rsp+168
    mov $15,%eax
    syscall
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
    .cfi_signal_frame
    .cfi_escape 0x0f,4,0x8f,0xa0,1,6    // the CFA is [sp+160]
    .cfi_escape 0x10,30,3,0x8f,0xa8,1    // the return address is at sp+168
    mov x8,139
    svc 0
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
