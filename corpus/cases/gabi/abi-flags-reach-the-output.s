# /// case
# title = "The output has the ABI flags of its objects"
# rules = ["gabi.header-follows-inputs"]
# targets = ["loongarch64", "riscv64"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# On these targets `e_flags` says how floating-point values are passed.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
