# /// case
# title = "A note with SHF_LINK_ORDER goes with its function"
# rules = [
#     "stapsdt.no-stale-note",
#     "stapsdt.link-keeps-probes",
#     "stapsdt.site-is-in-code",
#     "stapsdt.site-is-nop",
#     "stapsdt.one-note-section",
#     "gabi.link-order-shares-fate",
# ]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --gc-sections main.o -o out"]
# refusal = "observed"
# ///
# Each note's section is linked to the section of its code, so the dead probe's note should go and the live one stay.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
live:
990: nop
    probe_note live, "", 0, "o", live
    .section .text.dead,"ax",%progbits
    .balign 4
dead:
    nop
990: nop
    probe_note dead, "", 0, "o", dead
