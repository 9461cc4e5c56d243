# /// case
# title = "OVERWRITE_SECTIONS gives one output section other contents"
# rules = ["gabi.script-places-inputs", "gabi.script-symbols-right"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Only LLD has this command.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<ONE>"
    .section .two,"a",%progbits
    .ascii "<TWO>"
#--- script.ld
OVERWRITE_SECTIONS { .both : { *(.two) middle = .; *(.one) } }
