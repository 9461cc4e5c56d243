# /// case
# title = "Garbage collection keeps every member of a live group"
# rules = ["gabi.group-is-one-unit"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# upstream = ["https://github.com/wild-linker/wild/issues/235"]
# ///
# Only <LIVE-FUNC> is referenced. <LIVE-DATA> is in its group, and should stay too.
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
    .section .data.f,"awG",%progbits,f,comdat
    .ascii "<LIVE-DATA>"
    .section .note.GNU-stack,"",%progbits
