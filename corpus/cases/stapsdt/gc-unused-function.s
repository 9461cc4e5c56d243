# /// case
# title = "No note outlives a function that --gc-sections drops"
# rules = ["stapsdt.no-stale-note", "stapsdt.link-keeps-probes", "stapsdt.site-is-in-code", "stapsdt.site-is-nop"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/iovisor/bcc/issues/1528"]
# ///
# As from sys/sdt.h with -ffunction-sections. The linker may keep the unused function for its note, or drop both.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe live
    .section .text.unused,"ax",%progbits
    .balign 4
unused:
    nop
    probe dead
