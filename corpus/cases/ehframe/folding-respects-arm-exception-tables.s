# /// case
# title = "--icf does not fold Arm functions whose exception tables differ"
# rules = ["ehframe.index-follows-functions"]
# needs = ["icf"]
# targets = ["arm"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# ///
# The two have the same code, as a `catch (int)` and a `catch (char)` do. Only .ARM.extab tells them apart.
#--- a.s
    .include "prelude.inc"
    function _start
    call_to left
    call_to right
    end_function _start
    .irp name, left, right
    function \name
    .fnstart
    .personality personality
    .save {r4, lr}
    set_result 1
    return
    .handlerdata
    .ascii "the handlers of \name"
    .fnend
    end_function \name
    .endr
    constant_function personality, 0
