# /// case
# title = "A thunk in a position-independent program is right at any load address"
# rules = ["reloc.code-reaches-target"]
# targets = ["aarch64", "arm", "ppc64le"]
# steps = ["ld -pie -dynamic-linker {loader} --section-start=.text=0x10400000 --section-start=.far=0x20000000 a.o -o out"]
# refusal = "fail"
# show = ["readelf -rW out"]
# ///
# Nothing else in the program needs a dynamic relocation.
#--- a.s
    .include "prelude.inc"
    function _start
    call_to far
    exit_with_result
    end_function _start
    .section .far,"ax",%progbits
    .balign 4
    .globl far
    .type far,%function
far:
    set_result 7
    return
    end_function far
