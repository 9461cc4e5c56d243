# /// case
# title = "A probe's variable, tied to the code by a relocation, survives --gc-sections"
# rules = ["stapsdt.argument-symbols-are-defined", "stapsdt.link-keeps-probes"]
# needs = ["gc-sections"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# ///
# The operand is only text to the linker. The .reloc is the remedy: it ties the variable to the code, which should
# keep it.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    .reloc ., R_X86_64_NONE, counter
    probe count, "-4@counter(%rip)"
    .section .data.counter,"aw",%progbits
    .globl counter
counter: .4byte 0
