# /// case
# title = "A variable that only a probe names survives --gc-sections"
# rules = ["stapsdt.argument-symbols-are-defined", "stapsdt.link-keeps-probes"]
# needs = ["gc-sections"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# ///
# The operand is only text to the linker, so nothing keeps the variable that it names.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe count, "-4@counter(%rip)"
    .section .data.counter,"aw",%progbits
    .globl counter
counter: .4byte 0
