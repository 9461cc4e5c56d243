# /// case
# title = "ld -s keeps the probes"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.no-stale-note",
#     "stapsdt.site-is-in-code",
#     "stapsdt.site-is-nop",
#     "stapsdt.base-section-present",
#     "stapsdt.base-matches-section",
# ]
# targets = ["any"]
# steps = ["ld -s main.o -o out"]
# refusal = "fail"
# ///
# Stripping in the linker should remove the symbols and leave the notes.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe start
    probe stop
