# /// case
# title = "The kernel fires each probe as often as the program passes it"
# rules = ["stapsdt.live-hits-are-as-declared", "stapsdt.live-combo-counts-agree", "stapsdt.live-combo-patch"]
# steps = ["ld main.o -o out", "run out"]
# refusal = "fail"
# ///
# A plain nop and both combos, in a loop of 5 turns. The name of each probe declares its count. Needs CAP_SYS_ADMIN.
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
    .globl _start
_start:
    probe start_x1, 0x90
    mov $5, %ecx
1:
    probe nop5_x5, 0x90, 0x0f,0x1f,0x44,0,0
    probe nop10_x5, 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    loop 1b
    mov $60, %eax
    xor %edi, %edi
    syscall
