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
#--- sdt.inc
    .macro probe name, bytes:vararg
990: .byte \bytes
    .pushsection .note.stapsdt,"?",%note
    .balign 4
    .4byte 8, 992f-991f, 3
    .asciz "stapsdt"
991: .dc.a 990b, _.stapsdt.base, 0
    .asciz "t", "\name", ""
992: .balign 4
    .popsection
    .endm
    .section .stapsdt.base,"aGR",%progbits,.stapsdt.base,comdat
    .weak _.stapsdt.base
    .hidden _.stapsdt.base
_.stapsdt.base: .space 1
    .section .note.GNU-stack,"",%progbits
    .text
#--- main.s
    .include "sdt.inc"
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
    probe zero, 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
.Lone:
    probe one, 0x90, 0x0f,0x1f,0x44,0,0
.Ldefault:
    probe default, 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    mov 8(%rsp), %eax
    ret
    .cfi_endproc
    .size _start, .-_start
    .section .rodata
table: .4byte .Lzero-table, .Lone-table
    .section .gcc_except_table,"a",%progbits
exceptions: .byte 0xff, 0xff, 1, 4, 0, 4, .Ldefault-_start, 0
