# /// case
# title = "Argument strings come through a link unchanged"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.arguments-are-well-formed",
#     "stapsdt.arguments-are-readable",
#     "stapsdt.sites-of-a-probe-agree",
# ]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# Registers and offsets from them, which every tracer reads on x86-64.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe read, "-4@%edi 8@16(%rsp)"
    probe read, "-4@%esi 8@%rax"
    probe byte, "-1@%sil"
#--- main.s aarch64
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe read, "-4@x0 8@[sp, 16]"
    probe read, "-4@x1 8@x2"
    probe byte, "-1@x3"
#--- main.s riscv64
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe read, "-4@a0 8@16(sp)"
    probe read, "-4@a1 8@a2"
    probe byte, "-1@a3"
