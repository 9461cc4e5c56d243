# /// case
# title = "Each kept function keeps its entry of .ARM.exidx, in the order of the code"
# rules = ["ehframe.index-follows-functions"]
# needs = ["gc-sections"]
# targets = ["arm"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# vary = ["stripped"]
# ///
# The entry of `dead` lies between live ones, and the last two are alike, so a linker may merge them.
#--- a.s
    .include "prelude.inc"
    function _start
    .fnstart
    call_to left
    call_to right
    call_to last
    .cantunwind
    .fnend
    end_function _start
    function left
    .fnstart
    .personality personality
    .save {r4, lr}
    return
    .handlerdata
    .ascii "left"
    .fnend
    end_function left
    function dead
    .fnstart
    .save {r5, lr}
    return
    .fnend
    end_function dead
    .irp name, right, last
    function \name
    .fnstart
    .save {r6, lr}
    return
    .fnend
    end_function \name
    .endr
    constant_function personality, 0
    constant_function __aeabi_unwind_cpp_pr0, 1
