# /// case
# title = "Folded functions keep one FDE between them"
# rules = [
#     "sframe.link-keeps-functions", "sframe.tables-accepted", "sframe.single-table", "sframe.header-valid",
#     "sframe.areas-tile-section", "sframe.rows-decode", "sframe.section-not-empty",
#     "sframe.function-addresses-right", "sframe.functions-distinct", "sframe.rows-match-eh-frame",
#     "sframe.segment-locates-table", "sframe.functions-sorted",
# ]
# needs = ["sframe", "icf"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# ///
# one and two are identical. After folding, their address should have a single FDE.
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
    .dc.a one, two
    .section .text.one,"ax",%progbits
    .globl one
    .type one,%function
one:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 32
    nop
    .cfi_endproc
    .size one,.-one
    .section .text.two,"ax",%progbits
    .globl two
    .type two,%function
two:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 32
    nop
    .cfi_endproc
    .size two,.-two
    .section .text.last,"ax",%progbits
    .globl last
    .type last,%function
last:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 48
    nop
    .cfi_endproc
    .size last,.-last
    .dc.a _start
    .section .note.GNU-stack,"",%progbits
