# /// case
# title = "KEEP(*(.sframe)) does not keep dead code"
# rules = ["sframe.table-keeps-no-code", "sframe.link-keeps-functions", "sframe.function-addresses-right"]
# needs = ["sframe", "gc-sections", "script"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld --gc-sections -T keep.ld a.o b.o -o out"]
# refusal = "unsupported"
# ///
# The script saves the table from a linker that would collect it. Nothing else refers to warm, which should still go.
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
#--- keep.ld
SECTIONS { .sframe : { KEEP(*(.sframe)) } } INSERT AFTER .eh_frame;
