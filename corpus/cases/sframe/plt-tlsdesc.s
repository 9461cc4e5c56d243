# /// case
# title = "The rows for the lazy TLSDESC stub are right"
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
# The stub at the end of .plt pushes at +4, so its jump at +10 has CFA rsp+16. The rows of an ordinary entry do not
# fit it.
#--- a.s
    .text
    .globl caller
    .type caller,%function
caller:
    .cfi_startproc
    push %rax
    .cfi_def_cfa_offset 16
    lea counter@TLSDESC(%rip),%rax
    call *counter@TLSCALL(%rax)
    call lazy@PLT
    pop %rcx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size caller,.-caller
    .section .note.GNU-stack,"",%progbits
