# /// case
# title = "A call and a jump reach a function beyond the range of a branch"
# rules = ["reloc.code-reaches-target"]
# targets = ["aarch64", "arm", "ppc64le"]
# steps = ["ld --section-start=.text=0x10400000 --section-start=.far=0x20000000 a.o -o out", { run = "out", status = 7 }]
# refusal = "fail"
# vary = ["stripped"]
# ///
# The linker must put in a thunk for each direction.
#--- a.s
    .include "prelude.inc"
    function _start
    call_to far
    exit_with_result
    end_function _start
    constant_function near, 7
    .section .far,"ax",%progbits
    .balign 4
    .globl far
    .type far,%function
far:
    jump_to near
    end_function far
