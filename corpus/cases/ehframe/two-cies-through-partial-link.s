# /// case
# title = "Functions with and without a personality routine keep their unwind rules through -r"
# rules = ["ehframe.function-keeps-fde", "ehframe.personality-and-lsda-kept"]
# needs = ["relocatable"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld -r a.o b.o -o mid.o", "ld mid.o -o out"]
# refusal = "fail"
# ///
# The object that -r writes has two CIEs, and its sections need not be in the order of their inputs.
#--- a.s
    .include "prelude.inc"
    .section .text.unlikely,"ax",%progbits
    .balign 4
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    open_frame
    exit_with 0
    .cfi_endproc
    .size _start,.-_start
    constant_function personality, 1
    .hidden personality
#--- b.s
    .include "prelude.inc"
    .section .text.other,"ax",%progbits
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
