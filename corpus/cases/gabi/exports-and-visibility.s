# /// case
# title = "A library exports what is visible, and the strictest visibility counts"
# rules = ["gabi.exports-as-declared"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared --version-script=lib.map a.o b.o -o out"]
# vary = ["gc", "partial"]
# refusal = "fail"
# ///
# Only a reference in b.s says that `narrowed` is hidden and `guarded` protected.
#--- a.s
    .include "prelude.inc"
    constant_function open, 11
    constant_function narrowed, 12
    constant_function guarded, 13
    constant_function scripted, 14
    constant_function inner, 15
    .hidden inner
    variable datum, 1
    .weak spare
spare:
    .long 2
#--- b.s
    .include "prelude.inc"
    .hidden narrowed
    .protected guarded
    .data
    pointer narrowed
    pointer guarded
#--- lib.map
{ local: scripted; };
