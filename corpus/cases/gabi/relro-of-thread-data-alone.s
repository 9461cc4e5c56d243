# /// case
# title = "PT_GNU_RELRO stays inside its segment when only thread-local data is writable"
# rules = ["gabi.relro-spares-writable-data"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -z relro a.o -o out"]
# refusal = "unsupported"
# ///
# No section follows .tdata, so nothing maps the rest of a large page.
#--- a.s
    .include "prelude.inc"
    function _start
    exit_with 0
    end_function _start
    .section .tdata,"awT",%progbits
    .balign 64
    .ascii "<THREAD>"
    .section .tbss,"awT",%nobits
    .balign 64
    .zero 8
