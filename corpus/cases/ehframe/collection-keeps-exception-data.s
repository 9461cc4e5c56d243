# /// case
# title = "A kept function keeps its FDE, personality routine and exception table"
# rules = ["ehframe.function-keeps-fde", "ehframe.personality-and-lsda-kept"]
# needs = ["gc-sections"]
# steps = ["ld --gc-sections --eh-frame-hdr a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Only .eh_frame refers to the routine and the tables. The FDE of `dead` lies between the live ones.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    call left
    call right
    ret
    .cfi_endproc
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
    .section .text.dead,"ax",%progbits
    .globl dead
    .type dead,%function
dead:
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, dead_table
    push %rbx
    .cfi_def_cfa_offset 16
    mov $2, %eax
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size dead,.-dead
    .section .gcc_except_table.dead,"a",%progbits
dead_table:
    .ascii "the handlers of dead"
    .section .text.right,"ax",%progbits
    .globl right
    .type right,%function
right:
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, right_table
    push %rbx
    .cfi_def_cfa_offset 16
    mov $3, %eax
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
