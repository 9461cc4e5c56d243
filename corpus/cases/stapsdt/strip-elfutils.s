# /// case
# title = "eu-strip keeps the probes"
# rules = ["stapsdt.strip-keeps-probes", "stapsdt.link-keeps-probes", "stapsdt.base-section-present"]
# steps = ["ld main.o -o out", "eu-strip out -o stripped"]
# refusal = "fail"
# ///
# This is the strip that rpm uses.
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
#--- main.s
    .include "sdt.inc"
    .globl _start
_start:
    probe start
    probe stop
