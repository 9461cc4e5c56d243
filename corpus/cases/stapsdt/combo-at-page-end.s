# /// case
# title = "A combo that just fits its page stays there"
# rules = ["stapsdt.long-nop-can-be-probed", "stapsdt.combo-has-one-entry", "stapsdt.link-keeps-probes"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# The section is page-aligned and the nop10 takes the page's last ten bytes. One byte further on, the kernel would
# refuse it.
#--- sdt.inc
    .macro probe name, bytes:vararg
990: .byte \bytes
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
    .balign 4096
    .skip 4085, 0xcc
    .globl _start
_start:
    probe last, 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    .fill 16, 1, 0xf8
    ret
