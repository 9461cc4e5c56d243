# /// case
# title = "The padding between two pieces of .init does nothing"
# rules = ["reloc.padding-that-runs-does-nothing"]
# steps = ["ld main.o piece.o -o out"]
# ///
# The pieces make one function, so what stands between them is run.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .init,"ax",%progbits
    .ascii "<PIECE-A>"
#--- piece.s
    .section .init,"ax",%progbits
    .balign 16
    .ascii "<PIECE-B>"
