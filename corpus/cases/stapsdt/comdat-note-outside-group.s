# /// case
# title = "A note outside its function's group is refused or dropped"
# rules = ["stapsdt.no-stale-note", "stapsdt.link-keeps-probes", "stapsdt.site-is-in-code", "stapsdt.site-is-nop"]
# needs = ["comdat"]
# steps = ["ld main.o copy.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/iovisor/bcc/issues/1528"]
# ///
# As from libbpf's usdt.h in a C++ inline function. The input breaks the gABI, so a linker may refuse it; one that
# takes it keeps a second, stale note.
#--- sdt.inc
    .macro probe name
990: nop
    .pushsection .note.stapsdt,"",%note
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
    .section .text.inline,"axG",%progbits,inline,comdat
    .weak inline
inline:
    nop
    probe inline
#--- copy.s
    .include "sdt.inc"
    .section .text.inline,"axG",%progbits,inline,comdat
    .weak inline
inline:
    nop
    probe inline
