# /// case
# title = "Calls and jumps between Arm and Thumb code change the instruction set"
# rules = ["reloc.code-reaches-target"]
# targets = ["arm"]
# steps = ["ld a.o -o out", { run = "out", status = 7 }]
# refusal = "fail"
# vary = ["stripped"]
# ///
# A `bl` can become a `blx`, but a `b` needs a stub.
#--- a.s
    .include "prelude.inc"
    .syntax unified
    function _start
    bl first
    exit_with_result
    end_function _start
    .thumb
    function first
    b.w second
    end_function first
    .arm
    function second
    b third
    end_function second
    .thumb
    function third
    movs r0, #7
    bx lr
    end_function third
