# /// case
# title = "A shared object gets no pre-initialisation functions"
# rules = ["gabi.array-tags-cover-arrays"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared lib.o -o out"]
# refusal = "observed"
# ///
# No loader runs them there. Refusing the link is right.
#--- lib.s
    .include "prelude.inc"
    constant_function earliest, 11
    .section .preinit_array,"aw",%preinit_array
    pointer earliest
