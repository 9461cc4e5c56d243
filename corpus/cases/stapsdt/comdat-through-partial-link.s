# /// case
# title = "A COMDAT function's note stays in its group through -r"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.no-stale-note",
#     "stapsdt.sites-are-distinct",
#     "stapsdt.site-is-nop",
#     "stapsdt.note-joins-its-group",
# ]
# needs = ["comdat", "relocatable"]
# targets = ["any"]
# steps = ["ld -r main.o copy.o -o mid.o", "ld copy.o mid.o -o out"]
# refusal = "fail"
# judge = ["mid.o", "out"]
# ///
# The final link discards the group of mid.o. Its note must still be a member then, and the note of _start must not.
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
