# /// case
# title = "A preemptible key does not leave a shared object unloadable"
# rules = ["jumplabel.no-dynamic-relocation"]
# needs = ["shared"]
# steps = ["ld -shared lib.o -o libkeys.so"]
# refusal = "observed"
# ///
# The record needs a fixed distance to a key that another file may define. A linker may refuse that; one that passes
# R_X86_64_PC64 on makes a library that glibc does not load. Hidden visibility is the cure.
#--- lib.s
# A function that returns 1 once its key is on, and 0 before.
.macro branch name, key
    .section .text.\name,"ax",@progbits
    .globl \name
    .type \name, @function
\name:
1:  .byte 0x0f, 0x1f, 0x44, 0, 0
    xor %eax, %eax
    ret
2:  mov $1, %eax
    ret
    .size \name, . - \name
    .pushsection __jump_table,"aw",@progbits
    .balign 8
    .long 1b - ., 2b - .
    .quad \key - .
    .popsection
.endm
    branch use_a, key_a
    .bss
    .balign 8
    .globl key_a
key_a:
    .zero 16
    .section .note.GNU-stack,"",%progbits
