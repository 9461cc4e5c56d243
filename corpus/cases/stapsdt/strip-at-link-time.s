# /// case
# title = "ld -s keeps the probes"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.no-stale-note",
#     "stapsdt.site-is-in-code",
#     "stapsdt.site-is-nop",
#     "stapsdt.base-section-present",
#     "stapsdt.base-matches-section",
# ]
# targets = ["any"]
# steps = ["ld -s main.o -o out"]
# refusal = "fail"
# ///
# Stripping in the linker should remove the symbols and leave the notes.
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
    probe start
    probe stop
