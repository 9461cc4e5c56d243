# /// case
# title = "A debug offset into a discarded COMDAT copy leads to the kept one"
# rules = ["reloc.debug-offset-reaches-kept-copy"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "not-checked"
# upstream = ["https://github.com/llvm/llvm-project/issues/55034"]
# ///
# This is the shape of GCC's -g3. An offset of 0 would import the first unit.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<CODE-A>"
    .section .debug_macro,"",%progbits
    .ascii "<UNIT-A>"
    .long .Lshared
    .section .debug_macro,"G",%progbits,wm4.header,comdat
.Lshared:
    .ascii "the macros of a header that both include"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .text
    .globl other
other:
    .ascii "<CODE-B>"
    .section .debug_macro,"",%progbits
    .ascii "<UNIT-B>"
    .long .Lshared
    .section .debug_macro,"G",%progbits,wm4.header,comdat
.Lshared:
    .ascii "the macros of a header that both include"
    .section .note.GNU-stack,"",%progbits
