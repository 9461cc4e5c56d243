# /// case
# title = "Identical code folding keeps different probes apart"
# rules = ["stapsdt.sites-are-distinct", "stapsdt.link-keeps-probes", "stapsdt.no-stale-note", "stapsdt.site-is-nop"]
# needs = ["icf"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --icf=all main.o -o out"]
# refusal = "fail"
# ///
# The two functions differ only in their notes. Once they are folded, each probe fires for both.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    call_to opened
    call_to closed
    .section .text.opened,"ax",%progbits
    .balign 4
    .type opened,%function
opened:
    probe open
    return
    .size opened, .-opened
    .section .text.closed,"ax",%progbits
    .balign 4
    .type closed,%function
closed:
    probe close
    return
    .size closed, .-closed
