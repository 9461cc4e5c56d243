# /// case
# title = "-r concatenates sections of an unknown OS type"
# rules = ["gabi.unrecognized-section-kept", "gabi.unrecognized-sections-concatenated"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o b.o -o out"]
# refusal = "fail"
# ///
# The object should have one .odd of the same type, with <ODD-A> and then <ODD-B>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-A>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-B>"
    .section .note.GNU-stack,"",%progbits
