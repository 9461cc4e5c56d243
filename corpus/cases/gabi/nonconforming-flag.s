# /// case
# title = "SHF_OS_NONCONFORMING with an unknown OS flag is refused"
# rules = ["gabi.nonconforming-section-rejected"]
# targets = ["any"]
# steps = [{ refuse = "ld main.o bad.o -o out", twin = "ld main.o good.o -o twin" }]
# ///
# The flag is 0x100. bad.o should be refused; good.o differs only in lacking the unknown flag 0x800000.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- bad.s
    .section .odd,"0x800102",%progbits
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
#--- good.s
    .section .odd,"0x102",%progbits
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
