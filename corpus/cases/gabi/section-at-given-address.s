# /// case
# title = "--section-start puts a section at its address"
# rules = ["gabi.address-options-obeyed"]
# steps = ["ld a.o --section-start=.one=0x700000 -o out"]
# refusal = "unsupported"
# ///
# The linker chooses all other addresses.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<ONE>"
