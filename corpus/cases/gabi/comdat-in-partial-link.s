# /// case
# title = "-r keeps one copy of a COMDAT group, as a group"
# rules = ["gabi.comdat-deduplicated", "gabi.first-comdat-copy-wins", "gabi.partial-link-keeps-groups"]
# needs = ["comdat", "relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o b.o -o out"]
# refusal = "fail"
# ///
# The object should hold <FIRST-COPY> alone, still in a COMDAT group f.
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
    .section .note.GNU-stack,"",%progbits
