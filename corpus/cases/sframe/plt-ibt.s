# /// case
# title = "The rows for an IBT PLT are right"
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
# upstream = ["https://gnu.googlesource.com/binutils-gdb/+/938fb512184d90d24b86c42ef53ef33c943cbe8b"]
# ///
# With endbr64 in front, the push of a .plt entry ends at +9, not +11, and the entries of .plt.sec push nothing.
#--- a.s
    .text
    .globl caller
    .type caller,%function
caller:
    .cfi_startproc
    push %rax
    .cfi_def_cfa_offset 16
    call lazy@PLT
    call other@PLT
    pop %rcx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size caller,.-caller
    .section .note.gnu.property,"a",%note
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000002, 4, 1, 0  # GNU_PROPERTY_X86_FEATURE_1_IBT
    .section .note.GNU-stack,"",%progbits
