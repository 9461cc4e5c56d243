# /// case
# title = "A retained .stapsdt.base survives --gc-sections"
# rules = ["stapsdt.base-section-present", "stapsdt.base-matches-section", "stapsdt.link-keeps-probes"]
# needs = ["gc-sections", "gc-retain"]
# targets = ["any"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/rui314/mold/issues/1510"]
# ///
# The remedy of SystemTap 5.4: with SHF_GNU_RETAIN, the section should stay.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe start
