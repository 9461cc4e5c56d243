# /// case
# title = "AT() gives a section a load address of its own"
# rules = ["gabi.script-load-addresses-right"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The data is stored a page after the code.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .data,"aw",%progbits
    .ascii "<DATA>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .data 0x600000 : AT(ADDR(.text) + 0x1000) { *(.data) }
}
