# /// case
# title = "A relocation in read-only data comes with DT_TEXTREL"
# rules = ["gabi.dynamic-relocations-writable"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared -z notext lib.o -o out"]
# refusal = "unsupported"
# ///
# Without the flag the loader does not make the page writable first.
#--- lib.s
    .include "prelude.inc"
    constant_function target, 11
    .section .rodata,"a",%progbits
    pointer target
