# /// case
# title = "No stale note points into live code"
# rules = ["stapsdt.no-stale-note", "stapsdt.link-keeps-probes", "stapsdt.site-is-in-code", "stapsdt.site-is-nop"]
# needs = ["gc-sections", "pie"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -pie --gc-sections main.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/iovisor/bcc/issues/1528"]
# ///
# The dead probe is 0x1800 bytes into its section, which in a small PIE is an address inside _start. A note that stays
# behind lands on a nop there, and looks healthy.
#--- main.s
    .include "prelude.inc"
    probe_base
    .type _start,%function
    .globl _start
_start:
    probe live
    .fill 0x1000, 1, 0x90
    return
    .size _start, .-_start
    .section .text.unused,"ax",%progbits
    .balign 4
unused:
    .fill 0x1800, 1, 0x90
    probe dead
