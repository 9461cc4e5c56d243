# /// case
# title = "-r writes one table whose relocations match its FDEs"
# rules = [
#     "sframe.starts-relocated", "sframe.link-keeps-functions", "sframe.tables-accepted", "sframe.single-table",
#     "sframe.header-valid", "sframe.areas-tile-section", "sframe.rows-decode", "sframe.section-not-empty",
#     "sframe.function-addresses-right", "sframe.functions-distinct", "sframe.rows-match-eh-frame",
#     "sframe.segment-locates-table", "sframe.functions-sorted",
# ]
# needs = ["sframe", "relocatable"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld -r a.o b.o -o mid.o", "ld mid.o -o out"]
# refusal = "fail"
# judge = ["mid.o", "out"]
# upstream = ["https://github.com/llvm/llvm-project/pull/147264"]
# ///
# mid.o should have one header and three relocations, one on each start field, and link again to three FDEs.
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
    .dc.a cold
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.warm,"ax",%progbits
    .globl warm
    .type warm,%function
warm:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 32
    nop
    .cfi_endproc
    .size warm,.-warm
    .section .text.unlikely.cold,"ax",%progbits
    .globl cold
    .type cold,%function
cold:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 48
    nop
    .cfi_endproc
    .size cold,.-cold
    .section .note.GNU-stack,"",%progbits
