# /// case
# title = "Nop combos stay whole, with one way in"
# rules = [
#     "stapsdt.combo-has-one-entry",
#     "stapsdt.combo-is-exact",
#     "stapsdt.long-nop-can-be-probed",
#     "stapsdt.nop5-spares-red-zone",
#     "stapsdt.link-keeps-probes",
#     "stapsdt.site-is-nop",
# ]
# needs = ["pie"]
# steps = ["ld -pie main.o -o out"]
# refusal = "fail"
# ///
# A branch, a jump table and a landing pad each lead to the first byte of a combo, and none should lead past it.
#--- main.s
    .include "prelude.inc"
    probe_base
    .balign 64
    .type _start,%function
    .globl _start
_start:
    .cfi_startproc
    .cfi_lsda 0x1b, exceptions
    mov %edi, 8(%rsp)
    cmp $1, %edi
    ja .Ldefault
    lea table(%rip), %rdx
    movslq (%rdx,%rdi,4), %rax
    add %rdx, %rax
    jmp *%rax
.Lzero:
990: .byte 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    probe_note zero
.Lone:
990: .byte 0x90, 0x0f,0x1f,0x44,0,0
    probe_note one
.Ldefault:
990: .byte 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    probe_note default
    mov 8(%rsp), %eax
    ret
    .cfi_endproc
    .size _start, .-_start
    .section .rodata
table: .4byte .Lzero-table, .Lone-table
    .section .gcc_except_table,"a",%progbits
exceptions: .byte 0xff, 0xff, 1, 4, 0, 4, .Ldefault-_start, 0
