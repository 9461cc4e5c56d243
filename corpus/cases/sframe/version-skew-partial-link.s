# /// case
# title = "-r leaves no malformed table"
# rules = ["sframe.header-valid", "sframe.section-not-empty", "sframe.tables-accepted"]
# needs = ["sframe", "relocatable"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# steps = ["ld -r a.o b.o -o mid.o"]
# refusal = "fail"
# ///
# Whatever generation the input has, an .sframe in mid.o should begin with a header.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 16
    nop
    .cfi_def_cfa_offset 8
    nop
    .cfi_endproc
    .size _start,.-_start
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.other,"ax",%progbits
    .globl other
    .type other,%function
other:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 32
    nop
    .cfi_def_cfa_offset 8
    nop
    .cfi_endproc
    .size other,.-other
    .section .note.GNU-stack,"",%progbits
