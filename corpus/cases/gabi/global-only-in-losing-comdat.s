# /// case
# title = "A global symbol that only the losing copy defines is undefined"
# rules = ["gabi.discarded-global-is-undefined"]
# needs = ["comdat"]
# targets = ["any"]
# steps = [{ refuse = "ld a.o b.o -o out", twin = "ld b.o a.o -o twin" }]
# upstream = ["https://github.com/rui314/mold/issues/1635"]
# ///
# When b.o comes second, extra is undefined and the link should fail. In the twin b.o comes first.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f, slot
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
    .globl extra
extra:
    .long 0
    .section .data,"aw",%progbits
    .globl slot
slot:
    .ascii "<SLOT>.."
    .dc.a extra
    .section .note.GNU-stack,"",%progbits
