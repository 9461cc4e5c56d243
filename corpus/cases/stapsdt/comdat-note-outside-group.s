# /// case
# title = "A note outside its function's group is refused or dropped"
# rules = ["stapsdt.no-stale-note", "stapsdt.link-keeps-probes", "stapsdt.site-is-in-code", "stapsdt.site-is-nop"]
# needs = ["comdat"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld main.o copy.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/iovisor/bcc/issues/1528"]
# ///
# As from libbpf's usdt.h in a C++ inline function. The input breaks the gABI, so a linker may refuse it; one that
# takes it keeps a second, stale note.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
990: nop
    probe_note start, "", 0, none
    .section .text.inline,"axG",%progbits,inline,comdat
    .balign 4
    .weak inline
inline:
    nop
990: nop
    probe_note inline, "", 0, none
#--- copy.s
    .include "prelude.inc"
    probe_base
    .section .text.inline,"axG",%progbits,inline,comdat
    .balign 4
    .weak inline
inline:
    nop
990: nop
    probe_note inline, "", 0, none
