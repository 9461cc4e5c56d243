# /// case
# title = "Two unknown types with one name stay apart"
# rules = ["gabi.unlike-sections-kept-apart", "gabi.unrecognized-section-kept"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# ///
# Each .odd should get an output section of its own type.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<TYPE-1>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"a",%0x6abc0002
    .ascii "<TYPE-2>"
    .section .note.GNU-stack,"",%progbits
