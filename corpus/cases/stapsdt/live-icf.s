# /// case
# title = "Folded probes fire only for their own function"
# rules = ["stapsdt.live-hits-are-as-declared"]
# needs = ["icf"]
# steps = ["ld --icf=all main.o -o out", "run out"]
# refusal = "fail"
# ///
# opened runs 3 times and closed 7. Once they are folded, the kernel counts 10 for each. Needs CAP_SYS_ADMIN.
#--- sdt.inc
    .macro probe name
990: nop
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
    .globl _start
_start:
    .rept 3
    call opened
    .endr
    .rept 7
    call closed
    .endr
    mov $60, %eax
    xor %edi, %edi
    syscall
    .section .text.opened,"ax",%progbits
    .type opened,%function
opened:
    probe open_x3
    ret
    .size opened, .-opened
    .section .text.closed,"ax",%progbits
    .type closed,%function
closed:
    probe close_x7
    ret
    .size closed, .-closed
