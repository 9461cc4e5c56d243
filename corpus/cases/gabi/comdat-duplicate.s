# /// case
# title = "Only one copy of a COMDAT group stays"
# rules = [
#   "gabi.comdat-deduplicated",
#   "gabi.first-comdat-copy-wins",
#   "gabi.needed-section-survives",
#   "gabi.references-resolve",
# ]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# upstream = ["https://github.com/wild-linker/wild/issues/235"]
# ///
# <SECOND-COPY> should go, and with it <EXTRA-MEMBER>, which the first copy does not have.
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
    .section .rodata.f,"aG",%progbits,f,comdat
    .ascii "<EXTRA-MEMBER>"
    .section .note.GNU-stack,"",%progbits
