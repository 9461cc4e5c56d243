# /// case
# title = "One linker finishes what another's -r began"
# rules = [
#     "sframe.tables-accepted", "sframe.link-keeps-functions", "sframe.single-table",
#     "sframe.function-addresses-right", "sframe.rows-match-eh-frame",
# ]
# needs = ["sframe", "relocatable@first"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld@first -r a.o b.o -o mid.o", "ld mid.o -o out"]
# refusal = "fail"
# judge = ["mid.o", "out"]
# upstream = ["https://github.com/llvm/llvm-project/pull/147264"]
# ///
# The output should describe all three functions, whichever linker joined the objects.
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
