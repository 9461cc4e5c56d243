# /// case
# title = "Calls to an ifunc, and its address, go through its resolver's result"
# rules = ["reloc.ifuncs-resolved"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -static a.o -o out"]
# refusal = "fail"
# ///
# With no loader, the start-up code applies the relocations between the two bounds.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    mov $__rela_iplt_start, %esi
    mov $__rela_iplt_end, %edi
    call chosen
at_call:
    mov chosen@GOTPCREL(%rip), %rax
    ret
    .size _start,.-_start
    .weak __rela_iplt_start, __rela_iplt_end
    .section .text.plain,"ax",%progbits
    .globl plain
    .type plain,%function
plain:
    mov $1, %eax
    ret
    .size plain,.-plain
    .section .text.chosen,"ax",%progbits
    .globl chosen
    .type chosen,%gnu_indirect_function
chosen:
    lea plain(%rip), %rax
    ret
    .size chosen,.-chosen
    .section .note.GNU-stack,"",%progbits
#--- a.s aarch64 riscv64 arm ppc64le s390x riscv32 loongarch64
    .include "prelude.inc"
    function _start
    pointer __rela_iplt_start
    pointer __rela_iplt_end
    call_to chosen
    got_address_of chosen
    return
    end_function _start
    .weak __rela_iplt_start, __rela_iplt_end
    constant_function plain, 1
    .section .text.chosen,"ax",%progbits
    .balign 4
    .globl chosen
    .type chosen,%gnu_indirect_function
chosen:
    address_of plain
    return
    end_function chosen
