# /// case
# title = "A table of any generation is accepted, and is not replaced by one for the PLT alone"
# rules = ["sframe.table-covers-code", "sframe.tables-accepted"]
# needs = ["sframe", "shared"]
# assemble = ["--gsframe"]
# each-assembler = true
# steps = ["ld -shared a.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/wild-linker/wild/issues/1576"]
# ///
# A linker that drops the input's table should not write a well-formed one that covers none of the program.
#--- a.s
    .text
    .globl caller
    .type caller,%function
caller:
    .cfi_startproc
    push %rax
    .cfi_def_cfa_offset 16
    call lazy@PLT
    pop %rcx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size caller,.-caller
    .section .note.GNU-stack,"",%progbits
