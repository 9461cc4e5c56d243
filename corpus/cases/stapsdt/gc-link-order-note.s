# /// case
# title = "A note with SHF_LINK_ORDER goes with its function"
# rules = [
#     "stapsdt.no-stale-note",
#     "stapsdt.link-keeps-probes",
#     "stapsdt.site-is-in-code",
#     "stapsdt.site-is-nop",
#     "stapsdt.one-note-section",
# ]
# needs = ["gc-sections"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "unsupported"
# ///
# Each note's section is linked to the section of its code, so the dead probe's note should go and the live one stay.
#--- sdt.inc
    .macro probe name
990: nop
    .pushsection .note.stapsdt,"o",%note,\name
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
#--- main.s
    .include "sdt.inc"
    .globl _start
_start:
live:
    probe live
    .section .text.dead,"ax",%progbits
dead:
    nop
    probe dead
