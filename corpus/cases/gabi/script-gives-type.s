# /// case
# title = "TYPE gives a section its type"
# rules = ["gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The section holds only what the script writes.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .note.own (TYPE = SHT_NOTE) : ALIGN(4) { LONG(4) LONG(0) LONG(1) LONG(0x4e574f) }
}
