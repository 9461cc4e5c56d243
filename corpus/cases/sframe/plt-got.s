# /// case
# title = "The rows for .plt.got are right"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.plt-rows-match-code", "sframe.link-keeps-functions",
#     "sframe.tables-accepted", "sframe.segment-locates-table", "sframe.functions-sorted",
#     "sframe.function-addresses-right", "sframe.rows-span-function",
# ]
# needs = ["sframe", "shared"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld -shared a.o -o out"]
# refusal = "fail"
# ///
# both is called and has its address taken, so its stub is one jump in .plt.got. It pushes nothing: the CFA is rsp+8.
#--- a.s
    .text
    .globl caller
    .type caller,%function
caller:
    .cfi_startproc
    push %rax
    .cfi_def_cfa_offset 16
    call both@PLT
    mov both@GOTPCREL(%rip),%rax
    pop %rcx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size caller,.-caller
    .section .note.GNU-stack,"",%progbits
