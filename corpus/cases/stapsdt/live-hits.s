# /// case
# title = "The kernel fires each probe as often as the program passes it"
# rules = ["stapsdt.live-hits-are-as-declared", "stapsdt.live-combo-counts-agree", "stapsdt.live-combo-patch"]
# steps = ["ld main.o -o out", "run out"]
# refusal = "fail"
# ///
# A plain nop and both combos, in a loop of 5 turns. The name of each probe declares its count. Needs CAP_SYS_ADMIN.
#--- main.s
    .include "prelude.inc"
    probe_base
    .balign 64
    .globl _start
_start:
990: .byte 0x90
    probe_note start_x1
    mov $5, %ecx
1:
990: .byte 0x90, 0x0f,0x1f,0x44,0,0
    probe_note nop5_x5
990: .byte 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    probe_note nop10_x5
    loop 1b
    mov $60, %eax
    xor %edi, %edi
    syscall
