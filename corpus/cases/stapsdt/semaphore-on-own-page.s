# /// case
# title = "A page-aligned .probes is mapped only once"
# rules = [
#     "stapsdt.semaphore-page-is-mapped-once",
#     "stapsdt.semaphore-is-writable-counter",
#     "stapsdt.semaphore-is-in-probes-section",
#     "stapsdt.link-keeps-probes",
# ]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -z relro main.o -o out"]
# refusal = "fail"
# ///
# The producer's remedy: .probes starts a page, so no lower segment should map it.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    address_of t_work_semaphore
    probe work, "", t_work_semaphore
    exit_with 0
    .section .data.rel.ro,"aw",%progbits
    .8byte 1
    .section .probes,"aw",%progbits
    .balign 4096
t_work_semaphore: .2byte 0
