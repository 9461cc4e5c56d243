# /// case
# title = "Equal code with other exception tables is not folded"
# rules = ["ehframe.folded-function-keeps-unwind-data", "ehframe.personality-and-lsda-kept"]
# needs = ["icf"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# ///
# The functions differ only in what they catch.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    call left
    call right
    ret
    .size _start,.-_start
    .section .text.left,"ax",%progbits
    .globl left
    .type left,%function
left:
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, left_table
    push %rbx
    .cfi_def_cfa_offset 16
    mov $1, %eax
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size left,.-left
    .section .gcc_except_table.left,"a",%progbits
left_table:
    .ascii "the handlers of left"
    .section .text.right,"ax",%progbits
    .globl right
    .type right,%function
right:
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, right_table
    push %rbx
    .cfi_def_cfa_offset 16
    mov $1, %eax
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size right,.-right
    .section .gcc_except_table.right,"a",%progbits
right_table:
    .ascii "the handlers of right"
    .section .text.personality,"ax",%progbits
    .globl personality
    .type personality,%function
personality:
    mov $4, %eax
    ret
    .size personality,.-personality
    .section .note.GNU-stack,"",%progbits
