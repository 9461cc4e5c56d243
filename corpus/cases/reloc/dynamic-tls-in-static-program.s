# /// case
# title = "A static program may have general-dynamic code in a function with unwind rules"
# rules = ["reloc.tls-reaches-variable"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# Position-independent objects are often linked statically.
#--- a.s
    .include "prelude.inc"
    function _start
    .cfi_startproc
    open_frame
    got_address_of helper
    call_result
    exit_with 0
    tls_dynamic variable
    .cfi_endproc
    end_function _start
    constant_function helper, 1
    tls_helper
    .section .tdata,"awT",%progbits
    .balign 16
    .globl variable
    .type variable,%object
variable:
    .long 40
