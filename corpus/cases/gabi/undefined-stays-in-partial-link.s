# /// case
# title = "-r keeps an undefined symbol that only the losing copy used"
# rules = ["gabi.discarded-group-leaves-undefined"]
# needs = ["comdat", "relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o b.o -o out"]
# refusal = "fail"
# ///
# The gABI says that nowhere is not removed from the symbol table.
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
    .dc.a nowhere
    .section .note.GNU-stack,"",%progbits
