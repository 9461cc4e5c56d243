# /// case
# title = "READONLY takes the right to write from a section"
# rules = ["gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The input is writable.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"aw",%progbits
    .ascii "<ONE>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one (READONLY) : { *(.one) }
}
