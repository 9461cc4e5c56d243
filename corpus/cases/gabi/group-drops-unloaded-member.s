# /// case
# title = "Garbage collection drops the unloaded member of a dead group"
# rules = ["gabi.group-is-one-unit"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# upstream = ["https://github.com/wild-linker/wild/issues/235"]
# ///
# Nothing refers to the group, so <DEAD-INFO> should go if <DEAD-FUNC> does.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<DEAD-FUNC>"
    .section .info.f,"G",%progbits,f,comdat
    .ascii "<DEAD-INFO>"
    .section .note.GNU-stack,"",%progbits
