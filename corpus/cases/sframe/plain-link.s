# /// case
# title = "The tables of two objects are merged into one"
# rules = [
#     "sframe.single-table", "sframe.header-valid", "sframe.areas-tile-section", "sframe.rows-decode",
#     "sframe.section-not-empty", "sframe.function-addresses-right", "sframe.functions-distinct",
#     "sframe.rows-match-eh-frame", "sframe.link-keeps-functions", "sframe.tables-accepted",
#     "sframe.segment-locates-table", "sframe.functions-sorted", "sframe.section-loaded-and-typed",
#     "sframe.rows-ascend", "sframe.rows-span-function",
# ]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# each-assembler = true
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/rui314/mold/issues/1511"]
# ///
# The output should have one header, three FDEs sorted by address, and PT_GNU_SFRAME. GNU ld places .text.unlikely
# first, so the order of the inputs is not that of the addresses.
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
