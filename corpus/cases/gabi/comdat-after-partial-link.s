# /// case
# title = "A group that went through -r still loses to an earlier copy"
# rules = ["gabi.comdat-deduplicated", "gabi.first-comdat-copy-wins"]
# needs = ["comdat", "relocatable"]
# targets = ["any"]
# steps = ["ld -r b.o -o mid.o", "ld a.o mid.o -o out"]
# refusal = "fail"
# ///
# mid.o comes second, so <SECOND-COPY> and <EXTRA-MEMBER> should go.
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
    .dc.a f
    .section .rodata.f,"aG",%progbits,f,comdat
    .ascii "<EXTRA-MEMBER>"
    .section .note.GNU-stack,"",%progbits
