# /// case
# title = "A directive after the last instruction gives no row, and the link succeeds"
# rules = ["sframe.rows-span-function", "sframe.tables-accepted"]
# needs = ["sframe"]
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
