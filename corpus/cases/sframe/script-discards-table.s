# /// case
# title = "A script can discard .sframe"
# rules = ["sframe.link-keeps-functions", "sframe.header-valid", "sframe.section-not-empty"]
# needs = ["sframe", "script"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld -T discard.ld a.o b.o -o out"]
# refusal = "fail"
# ///
# The output should have neither the section nor a PT_GNU_SFRAME with contents.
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
SECTIONS { /DISCARD/ : { *(.sframe) } . = 0x400000; .text : { *(.text .text.*) } }
