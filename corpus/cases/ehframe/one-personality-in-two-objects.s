# /// case
# title = "Two objects may have the same CIE"
# rules = ["ehframe.personality-and-lsda-kept"]
# targets = ["x86_64", "aarch64", "riscv64", "loongarch64"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# ///
# Where code is relaxed, the assembler refers to labels inside `.eh_frame`, also in the CIE that is dropped.
#--- a.s
    .include "prelude.inc"
    .text
    .balign 4
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, .Ltable
    open_frame
    exit_with 0
    .cfi_endproc
    .size _start,.-_start
    .section .gcc_except_table,"a",%progbits
.Ltable:
    .ascii "handlers"
    .text
    constant_function personality, 1
    .hidden personality
#--- b.s
    .include "prelude.inc"
    .text
    .balign 4
    .globl other
    .type other,%function
other:
    .cfi_startproc
    .cfi_personality 0x1b, personality
    .cfi_lsda 0x1b, .Ltable
    open_frame
    close_frame
    return
    .cfi_endproc
    .size other,.-other
    .section .gcc_except_table,"a",%progbits
.Ltable:
    .ascii "handlers"
