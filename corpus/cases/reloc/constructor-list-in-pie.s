# /// case
# title = "Each entry of a .ctors section keeps its place in the order, in a PIE too"
# rules = ["gabi.references-resolve"]
# needs = ["pie"]
# steps = ["ld -pie a.o -o out"]
# refusal = "fail"
# ///
# .ctors runs backwards. A linker that moves it into .init_array must turn the words round, and their relocations too.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    ret
    .size _start,.-_start
    .section .text.first,"ax",%progbits
    .globl first
    .type first,%function
first:
    mov $1, %eax
    ret
    .size first,.-first
    .section .text.second,"ax",%progbits
    .globl second
    .type second,%function
second:
    mov $2, %eax
    ret
    .size second,.-second
    .section .ctors,"aw",%progbits
    .balign 8
list:
    .quad second, first
    .section .note.GNU-stack,"",%progbits
