# /// case
# title = "A function with a relocation is not folded into one that has none"
# rules = ["gabi.merged-references-resolve"]
# needs = ["icf"]
# targets = ["x86_64", "i386"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/llvm/llvm-project/issues/57693"]
# ///
# Before the link both load 0. One is relocated against a mergeable string.
#--- a.s
    .section .text.constant,"ax",%progbits
    .globl constant
    .type constant,%function
constant:
    mov $0, %eax
    ret
    .size constant,.-constant
    .section .text.pointer,"ax",%progbits
    .globl pointer
    .type pointer,%function
pointer:
    mov $text, %eax
    ret
    .size pointer,.-pointer
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    call constant
    call pointer
    ret
    .size _start,.-_start
    .section .rodata.str1.1,"aMS",%progbits,1
text:
    .asciz "some text"
    .section .note.GNU-stack,"",%progbits
