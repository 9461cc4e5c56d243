# /// case
# title = "-r keeps the visibility of an undefined symbol"
# rules = ["gabi.partial-link-keeps-symbols"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# The reference makes the definition hidden too, in whichever link it meets one.
#--- a.s
    .hidden private
    .data
    .dc.a private
    .section .note.GNU-stack,"",%progbits
