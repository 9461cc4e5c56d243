# /// case
# title = "Folded probes fire only for their own function"
# rules = ["stapsdt.live-hits-are-as-declared"]
# needs = ["icf"]
# steps = ["ld --icf=all main.o -o out", "run out"]
# refusal = "fail"
# ///
# opened runs 3 times and closed 7. Once they are folded, the kernel counts 10 for each. Needs CAP_SYS_ADMIN.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    .rept 3
    call_to opened
    .endr
    .rept 7
    call_to closed
    .endr
    exit_with 0
    .section .text.opened,"ax",%progbits
    .balign 4
    .type opened,%function
opened:
    probe open_x3
    return
    .size opened, .-opened
    .section .text.closed,"ax",%progbits
    .balign 4
    .type closed,%function
closed:
    probe close_x7
    return
    .size closed, .-closed
