# /// case
# title = "A CFA offset of 2 GiB does not wrap"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# refusal = "fail"
# ///
# The offset does not fit a signed 32-bit word. Skipping the function is fine, but stopping the build is not.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    add $-0x80000000,%rsp
    .cfi_def_cfa_offset 0x80000008
    sub $-0x80000000,%rsp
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
    sub sp,sp,x9
    .cfi_def_cfa_offset 0x80000010
    add sp,sp,x9
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size _start,.-_start
plain:
    .cfi_startproc
    ret
    .cfi_endproc
