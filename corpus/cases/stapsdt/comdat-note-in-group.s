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
#--- main.s
    .include "prelude.inc"
    probe_base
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
    .include "prelude.inc"
    probe_base
    .section .text.inline,"axG",%progbits,inline,comdat
    .balign 4
    .weak inline
inline:
    nop
    probe inline
