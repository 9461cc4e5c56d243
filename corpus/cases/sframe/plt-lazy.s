# /// case
# title = "The rows for a lazy PLT are right"
# rules = [
#     "sframe.rows-match-eh-frame", "sframe.plt-rows-match-code", "sframe.link-keeps-functions",
#     "sframe.tables-accepted", "sframe.segment-locates-table", "sframe.functions-sorted",
#     "sframe.function-addresses-right", "sframe.rows-span-function",
# ]
# needs = ["sframe", "shared"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld -shared a.o -o out"]
# refusal = "fail"
# ///
# Each entry pushes its index and the first pushes the link map, so the CFA moves from rsp+8 to rsp+24. A linker need
# not describe its PLT.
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
    .section .note.GNU-stack,"",%progbits
#--- a.s aarch64 aarch64_be
    .text
    .globl caller
    .type caller,%function
caller:
    .cfi_startproc
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset 29, -16
    .cfi_offset 30, -8
    bl lazy
    ldp x29, x30, [sp], 16
    .cfi_restore 30
    .cfi_restore 29
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc
    .size caller,.-caller
    .section .note.GNU-stack,"",%progbits
#--- a.s s390x
    .text
    .globl caller
    .type caller,%function
caller:
    .cfi_startproc
    jg lazy@PLT
    .cfi_endproc
    .size caller,.-caller
    .section .note.GNU-stack,"",%progbits
