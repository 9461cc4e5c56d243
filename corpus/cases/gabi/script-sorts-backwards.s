# /// case
# title = "REVERSE turns a sorted order round"
# rules = ["gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The inputs are in ascending order.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .part.a,"a",%progbits
    .ascii "<PART-A>"
    .section .part.b,"a",%progbits
    .ascii "<PART-B>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .parts : { *(REVERSE(SORT_BY_NAME(.part.*))) }
}
