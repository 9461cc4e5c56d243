# /// case
# title = "A note goes with its function's group under --gc-sections"
# rules = ["stapsdt.no-stale-note", "stapsdt.link-keeps-probes", "stapsdt.site-is-in-code", "stapsdt.site-is-nop"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# ///
# The unused function and its note are one group, so they should stay or go together.
#--- sdt.inc
    .macro probe name
990: nop
    .pushsection .note.stapsdt,"?",%note
    .balign 4
    .4byte 8, 992f-991f, 3
    .asciz "stapsdt"
991: .dc.a 990b, _.stapsdt.base, 0
    .asciz "t", "\name", ""
992: .balign 4
    .popsection
    .endm
    .section .stapsdt.base,"aGR",%progbits,.stapsdt.base,comdat
    .weak _.stapsdt.base
    .hidden _.stapsdt.base
_.stapsdt.base: .space 1
    .section .note.GNU-stack,"",%progbits
    .text
    .balign 4
#--- main.s
    .include "sdt.inc"
    .globl _start
_start:
    probe live
    .section .text.unused,"axG",%progbits,unused,comdat
    .balign 4
unused:
    nop
    probe dead
