# /// case
# title = "Each TLS model reaches its variable in a shared object"
# rules = ["reloc.tls-reaches-variable", "reloc.imports-bind"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared a.o -o out"]
# refusal = "fail"
# vary = ["reordered", "rewritten", "stripped", "archived", "crel"]
# ///
# The exported variables must be looked up by name, and the local one by its module.
#--- a.s
    .section .text.uses,"ax",%progbits
    .globl uses
    .type uses,%function
uses:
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
    .size uses,.-uses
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
    function uses
    tls_dynamic general
    tls_dynamic local
    tls_initial_exec initial
    return
    end_function uses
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
