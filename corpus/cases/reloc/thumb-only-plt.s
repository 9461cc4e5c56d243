# /// case
# title = "A jump enters the PLT of a Thumb-only library in Thumb state"
# rules = ["reloc.imports-bind"]
# targets = ["arm"]
# steps = ["ld -shared a.o -o out"]
# refusal = "unsupported"
# ///
# Armv7-M has no Arm state, so a `bx` to an even address faults.
#--- a.s
    .arch armv7-m
    .syntax unified
    .thumb
    .text
    .globl tail
    .type tail,%function
tail:
    b.w imported
    .size tail,.-tail
