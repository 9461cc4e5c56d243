# /// case
# title = "PT_GNU_SFRAME has the size of the merged section"
# rules = ["sframe.segment-ends-with-section", "sframe.single-table", "sframe.segment-locates-table"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# ///
# Merging saves one header, so the segment should be smaller than the two inputs together.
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
