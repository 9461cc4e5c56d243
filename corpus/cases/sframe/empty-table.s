# /// case
# title = "A table without FDEs links with one that has some"
# rules = [
#     "sframe.link-keeps-functions", "sframe.tables-accepted", "sframe.single-table", "sframe.header-valid",
#     "sframe.areas-tile-section", "sframe.rows-decode", "sframe.section-not-empty",
#     "sframe.function-addresses-right", "sframe.functions-distinct", "sframe.rows-match-eh-frame",
#     "sframe.segment-locates-table", "sframe.functions-sorted",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# ///
# The assembler skips the function in b.s, which holds an escape, and writes a bare header.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 16
    nop
    .cfi_endproc
    .size _start,.-_start
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .text
    .globl skipped
    .type skipped,%function
skipped:
    .cfi_startproc
    nop
    .cfi_escape 0x0e,16
    nop
    .cfi_endproc
    .size skipped,.-skipped
    .section .note.GNU-stack,"",%progbits
