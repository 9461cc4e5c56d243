# /// case
# title = "A variable that only a probe names survives --gc-sections"
# rules = ["stapsdt.argument-symbols-are-defined", "stapsdt.link-keeps-probes"]
# needs = ["gc-sections"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# ///
# The operand is only text to the linker, so nothing keeps the variable that it names.
#--- sdt.inc
    .macro probe name, args
990: nop
    .pushsection .note.stapsdt,"?",%note
    .balign 4
    .4byte 8, 992f-991f, 3
    .asciz "stapsdt"
991: .dc.a 990b, _.stapsdt.base, 0
    .asciz "t", "\name", "\args"
992: .balign 4
    .popsection
    .endm
    .section .stapsdt.base,"aGR",%progbits,.stapsdt.base,comdat
    .weak _.stapsdt.base
    .hidden _.stapsdt.base
_.stapsdt.base: .space 1
    .section .note.GNU-stack,"",%progbits
    .text
#--- main.s
    .include "sdt.inc"
    .globl _start
_start:
    probe count, "-4@counter(%rip)"
    .section .data.counter,"aw",%progbits
    .globl counter
counter: .4byte 0
