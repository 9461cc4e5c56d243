# /// case
# title = "ALIGN still aligns an output section that has SUBALIGN too"
# rules = ["gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# SUBALIGN is about the input sections, and ALIGN about the whole.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<ONE>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : ALIGN(256) SUBALIGN(4) { *(.one) }
}
