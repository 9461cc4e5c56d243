# /// case
# title = "An undefined symbol that only the losing copy uses is no error"
# rules = ["gabi.comdat-deduplicated", "gabi.first-comdat-copy-wins"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Nothing that stays refers to nowhere.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FIRST-COPY>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<SECOND-COPY>"
    .dc.a nowhere
    .section .note.GNU-stack,"",%progbits
