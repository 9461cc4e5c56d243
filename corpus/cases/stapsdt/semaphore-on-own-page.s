# /// case
# title = "A page-aligned .probes is mapped only once"
# rules = [
#     "stapsdt.semaphore-page-is-mapped-once",
#     "stapsdt.semaphore-is-writable-counter",
#     "stapsdt.semaphore-is-in-probes-section",
#     "stapsdt.link-keeps-probes",
# ]
# steps = ["ld -z relro main.o -o out"]
# refusal = "fail"
# ///
# The producer's remedy: .probes starts a page, so no lower segment should map it.
#--- sdt.inc
    .macro probe name, semaphore=0
990: nop
    .pushsection .note.stapsdt,"?",%note
    .balign 4
    .4byte 8, 992f-991f, 3
    .asciz "stapsdt"
991: .dc.a 990b, _.stapsdt.base, \semaphore
    .asciz "t", "\name", ""
992: .balign 4
    .popsection
    .endm
    .section .stapsdt.base,"aGR",%progbits,.stapsdt.base,comdat
    .weak _.stapsdt.base
    .hidden _.stapsdt.base
_.stapsdt.base: .space 1
    .section .note.GNU-stack,"",%progbits
    .text
#--- main.s
    .include "sdt.inc"
    .globl _start
_start:
    cmpw $0, t_work_semaphore(%rip)
    je 1f
    probe work, t_work_semaphore
1:
    mov $60, %eax
    xor %edi, %edi
    syscall
    .section .data.rel.ro,"aw",%progbits
    .8byte 1
    .section .probes,"aw",%progbits
    .balign 4096
t_work_semaphore: .2byte 0
