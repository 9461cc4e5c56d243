# /// case
# title = "A mergeable member does not cut a live group in two"
# rules = ["gabi.group-is-one-unit"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# ///
# <LIVE-FUNC> is referenced, so <LIVE-DATA> should stay, wherever the string stands in the group.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<LIVE-FUNC>"
    .section .rodata.str.f,"aMSG",%progbits,1,f,comdat
    .asciz "text"
    .section .data.f,"awG",%progbits,f,comdat
    .ascii "<LIVE-DATA>"
    .section .note.GNU-stack,"",%progbits
