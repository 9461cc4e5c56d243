# /// case
# title = "-r leaves a common symbol common"
# rules = ["gabi.partial-link-keeps-symbols"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# Only the final link allocates it.
#--- a.s
    .comm pool, 8, 8
    .data
    .dc.a pool
    .section .note.GNU-stack,"",%progbits
