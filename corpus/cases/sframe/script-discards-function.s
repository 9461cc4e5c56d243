# /// case
# title = "A function that a script discards leaves no FDE"
# rules = [
#     "sframe.link-keeps-functions", "sframe.tables-accepted", "sframe.single-table", "sframe.header-valid",
#     "sframe.areas-tile-section", "sframe.rows-decode", "sframe.section-not-empty",
#     "sframe.function-addresses-right", "sframe.functions-distinct", "sframe.rows-match-eh-frame",
#     "sframe.segment-locates-table", "sframe.functions-sorted",
# ]
# needs = ["sframe", "script"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld -T discard.ld a.o b.o -o out"]
# refusal = "fail"
# ///
# The script discards .text.warm. The output should describe _start and cold. A linker that does not know SFrame may
# refuse.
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
#--- discard.ld
SECTIONS {
    /DISCARD/ : { *(.text.warm) }
    . = 0x400000;
    .text : { *(.text .text.*) }
    .eh_frame : { *(.eh_frame) }
    .sframe : { *(.sframe) }
}
