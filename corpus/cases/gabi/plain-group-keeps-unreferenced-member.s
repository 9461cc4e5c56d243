# /// case
# title = "Garbage collection keeps every member of a live group that is not COMDAT"
# rules = ["gabi.group-is-one-unit"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Only <LIVE-FUNC> is referenced. <LIVE-DATA> is in its group, and should stay too.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,bundle
    .globl f
f:
    .ascii "<LIVE-FUNC>"
    .section .data.f,"awG",%progbits,bundle
    .ascii "<LIVE-DATA>"
    .section .note.GNU-stack,"",%progbits
