# /// case
# title = "INSERT puts a section beside one of the default layout"
# rules = ["gabi.script-places-outputs", "gabi.script-places-inputs"]
# needs = ["script-insert"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The linker lays out all the rest.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"ax",%progbits
    .ascii "<ONE>"
    .section .two,"ax",%progbits
    .ascii "<TWO>"
#--- script.ld
SECTIONS { .added : { added_start = .; *(.one) } } INSERT AFTER .text;
SECTIONS { .early : { *(.two) } } INSERT BEFORE .text;
