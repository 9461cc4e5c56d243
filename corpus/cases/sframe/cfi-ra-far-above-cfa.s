# /// case
# title = "A return address 128 bytes or more above the CFA keeps its sign"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.rows-decode", "sframe.rows-ascend", "sframe.rows-span-function",
#     "sframe.function-addresses-right", "sframe.starts-relocated", "sframe.header-valid",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# As in glibc's setcontext, the CFA is a context structure in rdx, and the return address is at offset 168 of it.
# Skipping the function is fine.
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
