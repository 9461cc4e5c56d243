# /// case
# title = "An executable's calls, pointers and copies bind to a library's symbols"
# rules = ["reloc.imports-bind"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "s390x", "riscv32"]
# steps = ["ld -shared --version-script=versions lib.o -o lib.so", "ld -z lazy a.o lib.so -o out"]
# refusal = "fail"
# ///
# `second` is called and has its address taken, so its PLT entry stands for it everywhere. `datum` is copied.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    call first
at_call:
    call second
    mov $second, %esi
    mov datum + 8(%rip), %rax
    ret
    .size _start,.-_start
    .section .note.GNU-stack,"",%progbits
#--- lib.s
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
    .data
    .balign 8
    .globl datum
    .type datum,%object
datum:
    .quad 1, 2
    .size datum, 16
    .section .note.GNU-stack,"",%progbits
#--- versions
V1 { global: first; datum; };
V2 { global: second; } V1;
#--- a.s aarch64 riscv64 arm s390x riscv32
    .include "prelude.inc"
    function _start
    call_to first
    call_to second
    fixed_address_of second
    fixed_address_of datum+8
    return
    end_function _start
#--- lib.s aarch64 riscv64 arm s390x riscv32
    .include "prelude.inc"
    constant_function first, 1
    constant_function second, 2
    .data
    .balign 8
    .globl datum
    .type datum,%object
datum:
    .quad 1, 2
    .size datum, 16
