# /// case
# title = "/DISCARD/ takes the records of a section along"
# rules = ["gabi.script-discard-takes-records", "gabi.script-discard-obeyed"]
# needs = ["script"]
# targets = ["any"]
# steps = ["ld -T drop.ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# The script discards <FUNC-F>, so <META-F> should go too.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .meta,"ao",%progbits,f
    .ascii "<META-F>"
    .section .note.GNU-stack,"",%progbits
#--- drop.ld
SECTIONS {
    /DISCARD/ : { *(.text.f) }
    . = 0x400000;
    .text : { *(.text .text.*) }
}
