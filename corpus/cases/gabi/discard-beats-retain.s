# /// case
# title = "/DISCARD/ removes a retained section"
# rules = ["gabi.script-discard-obeyed"]
# needs = ["script"]
# targets = ["any"]
# steps = ["ld -T drop.ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <GONE> has SHF_GNU_RETAIN, and should go all the same.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .gone,"aR",%progbits
    .ascii "<GONE>"
    .section .note.GNU-stack,"",%progbits
#--- drop.ld
SECTIONS {
    /DISCARD/ : { *(.gone) }
    . = 0x400000;
    .text : { *(.text .text.*) }
}
