# /// case
# title = "A static program's IFUNC PLT has right rows, or none"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.plt-rows-match-code", "sframe.link-keeps-functions",
#     "sframe.tables-accepted", "sframe.segment-locates-table", "sframe.functions-sorted",
#     "sframe.function-addresses-right", "sframe.rows-span-function",
# ]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# The stub for chosen is one jump. Leaving it out of the table is fine.
#--- a.s
    .text
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    call chosen
    hlt
    .cfi_endproc
    .size _start,.-_start
    .type chosen,%gnu_indirect_function
chosen:
    .cfi_startproc
    lea _start(%rip),%rax
    ret
    .cfi_endproc
    .section .note.GNU-stack,"",%progbits
