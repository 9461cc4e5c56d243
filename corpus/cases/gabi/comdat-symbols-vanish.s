# /// case
# title = "The symbols of a losing copy vanish"
# rules = ["gabi.discarded-group-symbols-removed", "gabi.comdat-deduplicated"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Neither later_local nor second_global should be defined in the output.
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
first_local:
    .long 0
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<SECOND-COPY>"
later_local:
    .globl second_global
second_global:
    .long 0
    .section .note.GNU-stack,"",%progbits
