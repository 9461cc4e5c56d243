# /// case
# title = "SORT_BY_ALIGNMENT puts the most aligned section first"
# rules = ["gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# That order needs the least padding.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .part.a,"a",%progbits
    .balign 4
    .ascii "<NARROW>"
    .section .part.b,"a",%progbits
    .balign 64
    .ascii "<WIDE>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .parts : { *(SORT_BY_ALIGNMENT(.part.*)) }
}
