# /// case
# title = "A copy of an object keeps a COMDAT group whose signature is a local symbol"
# rules = ["program.meaning-kept"]
# steps = ["llvm-objcopy a.o copy.o"]
# refusal = "fail"
# ///
# GCC signs the groups of constructors in this way.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.inline,"axG",%progbits,signature,comdat
    .ascii "<INLINE>"
