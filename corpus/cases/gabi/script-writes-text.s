# /// case
# title = "ASCIZ writes a string with its terminator, and SQUAD a signed number"
# rules = ["gabi.script-data-written"]
# needs = ["script-text"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The word after it shows its length.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .header : { ASCIZ "one\ttwo" SQUAD(-2) }
}
