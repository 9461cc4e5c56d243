# /// case
# title = "SUBALIGN may stand on a statement that takes no input"
# rules = ["gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# A script is written for many programs, and not each has every section.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .rodata : SUBALIGN(64) { *(.rodata) }
}
