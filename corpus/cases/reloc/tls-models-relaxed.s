# /// case
# title = "Each TLS model reaches its variable once it is relaxed in an executable"
# rules = ["reloc.tls-reaches-variable"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# vary = ["reordered", "rewritten", "stripped", "archived", "crel"]
# ///
# The template is aligned more strictly than its size, so the offsets from the thread pointer include padding.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    data16 lea general@tlsgd(%rip), %rdi
    .value 0x6666
    rex64 call __tls_get_addr@PLT
    lea local@tlsld(%rip), %rdi
    call __tls_get_addr@PLT
    mov local@dtpoff(%rax), %ecx
at_offset:
    mov initial@gottpoff(%rip), %r9
at_initial:
    lea described@tlsdesc(%rip), %rax
    call *described@tlscall(%rax)
    ret
    .size _start,.-_start
    .section .text.__tls_get_addr,"ax",%progbits
    .globl __tls_get_addr
    .type __tls_get_addr,%function
__tls_get_addr:
    ud2
    .size __tls_get_addr,.-__tls_get_addr
    .section .tdata,"awT",%progbits
    .globl general, described
    .long 1
general:
    .long 2
local:
    .long 3
described:
    .long 4
    .section .tbss,"awT",%nobits
    .balign 64
    .globl initial
initial:
    .zero 8
    .section .note.GNU-stack,"",%progbits
#--- a.s aarch64 riscv64 arm ppc64le s390x riscv32 loongarch64
    .include "prelude.inc"
    function _start
    tls_dynamic general
    tls_dynamic local
    tls_initial_exec initial
    tls_local_exec local
    return
    end_function _start
    tls_helper
    .section .tdata,"awT",%progbits
    .balign 4
    .globl general
    .long 1
general:
    .long 2
local:
    .long 3
    .section .tbss,"awT",%nobits
    .balign 64
    .globl initial
initial:
    .zero 8
