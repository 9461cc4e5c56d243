# /// case
# title = "/DISCARD/ removes one member of a live group"
# rules = ["gabi.script-discard-obeyed", "gabi.needed-section-survives"]
# needs = ["script"]
# targets = ["any"]
# steps = ["ld -T drop.ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <GONE> should go, and <FUNC-F> should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FUNC-F>"
    .section .gone,"aG",%progbits,f,comdat
    .ascii "<GONE>"
    .section .note.GNU-stack,"",%progbits
#--- drop.ld
SECTIONS {
    /DISCARD/ : { *(.gone) }
    . = 0x400000;
    .text : { *(.text .text.*) }
}
