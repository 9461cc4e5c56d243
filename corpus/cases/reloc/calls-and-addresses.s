# /// case
# title = "Calls, addresses and GOT loads reach what they name in a PIE"
# rules = [
#     "reloc.code-reaches-target",
#     "reloc.rewrites-keep-meaning",
#     "reloc.undefined-weak-is-zero",
#     "reloc.symbols-agree",
#     "reloc.sections-mapped",
#     "reloc.overlap-only-by-folding",
#     "reloc.no-stray-dynamic-relocation",
#     "gabi.references-resolve",
# ]
# needs = ["pie"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -pie a.o b.o -o out"]
# refusal = "fail"
# vary = ["reordered", "rewritten", "stripped", "archived", "crel"]
# ///
# The load of `value` may be relaxed, and that of `absent` must give 0 at any load address.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    call first
at_call:
    lea table(%rip), %rsi
    mov value@GOTPCREL(%rip), %rdx
at_load:
    mov absent@GOTPCREL(%rip), %rcx
at_weak:
    jmp second
    .size _start,.-_start
    .weak absent
    .hidden absent
    .section .data.table,"aw",%progbits
    .balign 8
table:
    .quad first, value + 4
plain_word:
    .quad 0x1122334455667788
    .section .note.GNU-stack,"",%progbits
#--- b.s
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
    .section .data.value,"aw",%progbits
    .globl value
value:
    .long 7, 8
    .section .bss.left,"aw",%nobits
    .globl left
left:
    .zero 16
    .section .bss.right,"aw",%nobits
    .globl right
right:
    .zero 16
    .section .note.GNU-stack,"",%progbits
#--- a.s aarch64 riscv64 arm ppc64le s390x riscv32 loongarch64
    .include "prelude.inc"
    function _start
    call_to first
    address_of table
    got_address_of value
    got_address_of absent
    jump_to second
    end_function _start
    .weak absent
    .hidden absent
    .section .data.table,"aw",%progbits
    .balign 8
table:
    .dc.a first, value + 4
    .quad 0x1122334455667788
#--- b.s aarch64 riscv64 arm ppc64le s390x riscv32 loongarch64
    .include "prelude.inc"
    constant_function first, 1
    constant_function second, 2
    variable value, 7
    .long 8
    .section .bss.left,"aw",%nobits
    .globl left
left:
    .zero 16
    .section .bss.right,"aw",%nobits
    .globl right
right:
    .zero 16
