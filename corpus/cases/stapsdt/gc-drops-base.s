# /// case
# title = ".stapsdt.base survives --gc-sections"
# rules = ["stapsdt.base-section-present", "stapsdt.base-matches-section", "stapsdt.link-keeps-probes"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/rui314/mold/issues/1510"]
# ///
# As from sys/sdt.h before SystemTap 5.4: only the note refers to .stapsdt.base, and the section is not retained.
# Where it is dropped, gdb sees no probes.
#--- main.s
    .include "prelude.inc"
    probe_base "aG"
    .globl _start
_start:
    probe start
