# /// case
# title = "A reference to a local symbol of a losing COMDAT copy is refused"
# rules = ["gabi.discarded-local-reference-refused"]
# needs = ["comdat"]
# targets = ["any"]
# steps = [{ refuse = "ld a.o b.o -o out", twin = "ld b.o a.o -o twin" }]
# ///
# b.o is invalid: data outside the group points at a label inside it. That is harmless in the twin, where its copy
# wins. Here it loses, and a diagnostic is better than a wild pointer.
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
.Linner:
    .long 0
    .section .data,"aw",%progbits
    .globl slot
slot:
    .ascii "<SLOT>.."
    .dc.a .Linner
    .section .note.GNU-stack,"",%progbits
