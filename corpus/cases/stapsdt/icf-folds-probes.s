# /// case
# title = "Identical code folding keeps different probes apart"
# rules = ["stapsdt.sites-are-distinct", "stapsdt.link-keeps-probes", "stapsdt.no-stale-note", "stapsdt.site-is-nop"]
# needs = ["icf"]
# steps = ["ld --icf=all main.o -o out"]
# refusal = "fail"
# ///
# The two functions differ only in their notes. Once they are folded, each probe fires for both.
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
    call opened
    call closed
    .section .text.opened,"ax",%progbits
    .type opened,%function
opened:
    probe open
    ret
    .size opened, .-opened
    .section .text.closed,"ax",%progbits
    .type closed,%function
closed:
    probe close
    ret
    .size closed, .-closed
