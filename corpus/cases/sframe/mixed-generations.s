# /// case
# title = "Objects from two assemblers keep their FDEs, or the loss is reported"
# rules = [
#     "sframe.link-keeps-functions", "sframe.tables-accepted", "sframe.single-table", "sframe.header-valid",
#     "sframe.areas-tile-section", "sframe.rows-decode", "sframe.section-not-empty",
#     "sframe.function-addresses-right", "sframe.functions-distinct", "sframe.rows-match-eh-frame",
#     "sframe.segment-locates-table", "sframe.functions-sorted",
# ]
# needs = ["sframe", "sframe@other"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["as@other --gsframe b.s -o b.o", "ld a.o b.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/wild-linker/wild/issues/1576"]
# ///
# b.o may be of another SFrame generation than a.o. Converting, refusing, or dropping it with a message are all sound.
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
