# /// case
# title = "A signal trampoline that cannot be described is only marked"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# As in glibc, the CFA is loaded from the signal context. An FDE with the mark and no rows is right. Skipping the
# function is fine.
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
