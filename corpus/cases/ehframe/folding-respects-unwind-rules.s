# /// case
# title = "Equal code with other unwind rules is not folded"
# rules = ["ehframe.folded-function-keeps-unwind-data"]
# needs = ["icf"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# ///
# Two cold fragments are one call each, but are reached with frames of different depths.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    jz shallow
    jnz deep
    jmp deep_too
    .size _start,.-_start
    .section .text.shallow,"ax",%progbits
    .globl shallow
    .type shallow,%function
shallow:
    .cfi_startproc
    .cfi_def_cfa_offset 16
    call give_up
    .cfi_endproc
    .size shallow,.-shallow
    .section .text.deep,"ax",%progbits
    .globl deep
    .type deep,%function
deep:
    .cfi_startproc
    .cfi_def_cfa_offset 64
    call give_up
    .cfi_endproc
    .size deep,.-deep
    .section .text.deep_too,"ax",%progbits
    .globl deep_too
    .type deep_too,%function
deep_too:
    .cfi_startproc
    .cfi_def_cfa_offset 64
    call give_up
    .cfi_endproc
    .size deep_too,.-deep_too
    .section .text.give_up,"ax",%progbits
    .globl give_up
    .type give_up,%function
give_up:
    ud2
    .size give_up,.-give_up
    .section .note.GNU-stack,"",%progbits
