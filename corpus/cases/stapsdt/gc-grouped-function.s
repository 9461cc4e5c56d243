# /// case
# title = "A note goes with its function's group under --gc-sections"
# rules = ["stapsdt.no-stale-note", "stapsdt.link-keeps-probes", "stapsdt.site-is-in-code", "stapsdt.site-is-nop"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# ///
# The unused function and its note are one group, so they should stay or go together.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe live
    .section .text.unused,"axG",%progbits,unused,comdat
    .balign 4
unused:
    nop
    probe dead
