# /// case
# title = "A reference to a losing copy's global symbol reaches the winner"
# rules = ["gabi.references-resolve", "gabi.comdat-deduplicated"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# f is a strong symbol in both copies. That is no clash, and the word after <SLOT> should point at <FIRST-COPY>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"axG",%progbits,f,comdat
    .globl f
f:
    .ascii "<FIRST-COPY>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .globl f
f:
    .ascii "<SECOND-COPY>"
    .section .data,"aw",%progbits
    .ascii "<SLOT>.."
    .dc.a f
    .section .note.GNU-stack,"",%progbits
