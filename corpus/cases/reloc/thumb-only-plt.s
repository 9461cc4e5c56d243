# /// case
# title = "A jump enters the PLT of a Thumb-only program in Thumb state"
# rules = ["reloc.imports-bind"]
# needs = ["shared"]
# targets = ["arm"]
# steps = ["ld -shared lib.o -o lib.so", "ld -z now -dynamic-linker {loader} a.o lib.so -o out"]
# refusal = "unsupported"
# ///
# Armv7-M has no Arm state, so a `bx` to an even address faults.
#--- a.s
    .arch armv7-m
    .syntax unified
    .thumb
    .globl _start
    .type _start,%function
_start:
    b.w imported
#--- lib.s
    .arch armv7-m
    .syntax unified
    .thumb
    .globl imported
    .type imported,%function
imported:
    bx lr
