# /// case
# title = "Argument strings come through a link unchanged"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.arguments-are-well-formed",
#     "stapsdt.arguments-are-readable",
#     "stapsdt.sites-of-a-probe-agree",
# ]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# Registers and offsets from them, which every tracer reads on x86-64.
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
    probe read, "-4@%edi 8@16(%rsp)"
    probe read, "-4@%esi 8@%rax"
    probe byte, "-1@%sil"
