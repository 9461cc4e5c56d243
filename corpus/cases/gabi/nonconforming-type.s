# /// case
# title = "SHF_OS_NONCONFORMING with an unknown OS type is refused"
# rules = ["gabi.nonconforming-section-rejected"]
# targets = ["any"]
# steps = [{ refuse = "ld main.o bad.o -o out", twin = "ld main.o good.o -o twin" }]
# upstream = ["https://github.com/rui314/mold/issues/1215", "https://github.com/llvm/llvm-project/issues/84812"]
# ///
# The flag is 0x100. bad.o should be refused; good.o differs only in lacking that flag.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- bad.s
    .section .odd,"0x102",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
#--- good.s
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
