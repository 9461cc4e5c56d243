# /// case
# title = "eu-strip keeps the probes"
# rules = ["stapsdt.strip-keeps-probes", "stapsdt.link-keeps-probes", "stapsdt.base-section-present"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld main.o -o out", "eu-strip out -o stripped"]
# refusal = "fail"
# ///
# This is the strip that rpm uses.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe start
    probe stop
