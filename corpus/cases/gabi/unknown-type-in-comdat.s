# /// case
# title = "A section of unknown type follows its COMDAT group"
# rules = ["gabi.comdat-deduplicated", "gabi.unrecognized-section-kept"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Only <ODD-FIRST> should stay.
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
    .section .odd,"aG",%0x6abc0001,f,comdat
    .ascii "<ODD-FIRST>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<SECOND-COPY>"
    .section .odd,"aG",%0x6abc0001,f,comdat
    .ascii "<ODD-SECOND>"
    .section .note.GNU-stack,"",%progbits
