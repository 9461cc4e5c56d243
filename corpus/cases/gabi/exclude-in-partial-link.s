# /// case
# title = "-r keeps a SHF_EXCLUDE section"
# rules = ["gabi.partial-link-keeps-excluded"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# The flag speaks to the final link, so the object should have <EXCLUDED> and its flag.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .private,"e",%progbits
    .ascii "<EXCLUDED>"
    .section .note.GNU-stack,"",%progbits
