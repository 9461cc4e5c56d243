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
