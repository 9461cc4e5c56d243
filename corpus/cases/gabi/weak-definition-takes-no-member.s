# /// case
# title = "No member is taken for a name that an object defines weakly"
# rules = ["gabi.defined-name-takes-no-member"]
# targets = ["any"]
# steps = ["ar rcsD libparts.a member.o", "ld main.o default.o libparts.a -o out"]
# refusal = "fail"
# ///
#--- main.s
    .include "prelude.inc"
    function _start
    call_to hook
    end_function _start
#--- default.s
    .include "prelude.inc"
    .weak hook
hook:
    return
#--- member.s
    .include "prelude.inc"
    constant_function hook, 12
    constant_function only_in_member, 13
