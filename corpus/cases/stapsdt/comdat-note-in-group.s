# /// case
# title = "A COMDAT function's two copies leave one note"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.no-stale-note",
#     "stapsdt.sites-are-distinct",
#     "stapsdt.site-is-nop",
#     "stapsdt.note-joins-its-group",
# ]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld main.o copy.o -o out"]
# refusal = "fail"
# judge = ["copy.o", "out"]
# ///
# As from sys/sdt.h in a C++ inline function: each note is in the function's group, and should go with it.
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
    .section .text.inline,"axG",%progbits,inline,comdat
    .balign 4
    .weak inline
inline:
    nop
    probe inline
#--- copy.s
    .include "sdt.inc"
    .section .text.inline,"axG",%progbits,inline,comdat
    .balign 4
    .weak inline
inline:
    nop
    probe inline
