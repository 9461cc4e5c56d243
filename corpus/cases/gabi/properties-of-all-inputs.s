# /// case
# title = "The output claims a protection only if every input has it"
# rules = ["gabi.properties-merged"]
# targets = ["x86_64"]
# steps = ["ld a.o b.o -o out"]
# vary = ["partial"]
# refusal = "fail"
# ///
# GNU_PROPERTY_X86_FEATURE_1_AND: a.s has IBT and SHSTK, and b.s only SHSTK.
#--- a.s
    .include "prelude.inc"
    function _start
    call_to other
    end_function _start
    .section .note.gnu.property,"a",%note
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000002, 4, 3, 0
#--- b.s
    .include "prelude.inc"
    constant_function other, 11
    .section .note.gnu.property,"a",%note
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000002, 4, 2, 0
