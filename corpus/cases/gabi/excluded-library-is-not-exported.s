# /// case
# title = "--exclude-libs keeps an archive's symbols out of .dynsym"
# rules = ["gabi.exports-as-declared"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ar rcsD libparts.a part.o", "ld -shared --exclude-libs=ALL lib.o libparts.a -o out"]
# refusal = "unsupported"
# ///
# The library's own function is still exported.
#--- lib.s
    .include "prelude.inc"
    function own
    jump_to borrowed
    end_function own
#--- part.s
    .include "prelude.inc"
    constant_function borrowed, 11
