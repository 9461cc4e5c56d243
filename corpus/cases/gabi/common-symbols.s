# /// case
# title = "Commons of one name become one variable, with the largest size and alignment"
# rules = ["gabi.common-symbols-allocated"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# ///
# A common symbol also takes the place of a weak definition.
#--- a.s
    .include "prelude.inc"
    function _start
    address_of pool
    address_of flag
    end_function _start
    .comm pool, 8, 4
    .comm flag, 4, 4
    .bss
    .zero 1
    .data
    .long 0
#--- b.s
    .include "prelude.inc"
    .comm pool, 256, 64
    .data
    .balign 4
    .weak flag
flag:
    .long 9
