# /// case
# title = "No stale note points into live code"
# rules = ["stapsdt.no-stale-note", "stapsdt.link-keeps-probes", "stapsdt.site-is-in-code", "stapsdt.site-is-nop"]
# needs = ["gc-sections", "pie"]
# steps = ["ld -pie --gc-sections main.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/iovisor/bcc/issues/1528"]
# ///
# The dead probe is 0x1800 bytes into its section, which in a small PIE is an address inside _start. A note that stays
# behind lands on a nop there, and looks healthy.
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
    .type _start,%function
    .globl _start
_start:
    probe live
    .fill 0x1000, 1, 0x90
    ret
    .size _start, .-_start
    .section .text.unused,"ax",%progbits
unused:
    .fill 0x1800, 1, 0x90
    probe dead
