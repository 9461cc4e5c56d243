# /// case
# title = "A plain group is no duplicate of a COMDAT group with its signature"
# rules = ["gabi.plain-groups-all-kept", "gabi.needed-section-survives"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Only COMDAT groups duplicate one another, so both should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .plain,"aG",%progbits,bundle,comdat
    .ascii "<COMDAT>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .plain,"aG",%progbits,bundle
    .ascii "<PLAIN>"
    .section .note.GNU-stack,"",%progbits
