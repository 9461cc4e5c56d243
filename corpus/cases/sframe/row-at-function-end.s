# /// case
# title = "A directive after the last instruction gives no row, and the link succeeds"
# rules = ["sframe.rows-span-function", "sframe.tables-accepted"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# The last directive describes no byte. That is valid DWARF, which compilers write after a call that does not return.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    push %rax
    .cfi_def_cfa_offset 16
    pop %rax
    .cfi_def_cfa_offset 8
    .cfi_endproc
    .size _start,.-_start
    .section .note.GNU-stack,"",%progbits
#--- a.s aarch64
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    sub sp,sp,16
    .cfi_def_cfa_offset 16
    add sp,sp,16
    .cfi_def_cfa_offset 0
    .cfi_endproc
    .size _start,.-_start
    .section .note.GNU-stack,"",%progbits
