# /// case
# title = "SHF_GNU_RETAIN does not save a losing COMDAT copy"
# rules = ["gabi.comdat-deduplicated", "gabi.retained-section-survives"]
# needs = ["comdat", "gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <FIRST-COPY> should stay and <SECOND-COPY> should go.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .data.f,"awRG",%progbits,f,comdat
    .ascii "<FIRST-COPY>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .data.f,"awRG",%progbits,f,comdat
    .ascii "<SECOND-COPY>"
    .section .note.GNU-stack,"",%progbits
