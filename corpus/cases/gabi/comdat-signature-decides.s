# /// case
# title = "The signature decides what is a duplicate, not the section name"
# rules = ["gabi.comdat-deduplicated", "gabi.first-comdat-copy-wins", "gabi.needed-section-survives"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <ONE> and <TWO> share a name but not a signature, so both stay. <ONE-AGAIN> has another name, but goes.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .rodata.same,"aG",%progbits,one,comdat
    .ascii "<ONE>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .rodata.same,"aG",%progbits,two,comdat
    .ascii "<TWO>"
    .section .rodata.other,"aG",%progbits,one,comdat
    .ascii "<ONE-AGAIN>"
    .section .note.GNU-stack,"",%progbits
