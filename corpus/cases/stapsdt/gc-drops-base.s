# /// case
# title = ".stapsdt.base survives --gc-sections"
# rules = ["stapsdt.base-section-present", "stapsdt.base-matches-section", "stapsdt.link-keeps-probes"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/rui314/mold/issues/1510"]
# ///
# As from sys/sdt.h before SystemTap 5.4: only the note refers to .stapsdt.base, and the section is not retained.
# Where it is dropped, gdb sees no probes.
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
    .section .stapsdt.base,"aG",%progbits,.stapsdt.base,comdat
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
