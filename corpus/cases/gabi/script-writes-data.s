# /// case
# title = "Data statements write their values, and padding holds the fill pattern"
# rules = ["gabi.script-data-written"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# A boot loader would read such a header.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<ONE>"
    .section .two,"a",%progbits
    .balign 32
    .ascii "<TWO>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .header : { BYTE(0x11) SHORT(0x2233) LONG(SIZEOF(.text)) QUAD(ADDR(.text)) }
  .padded : { *(.one) *(.two) } =0x5a5a5a5a
  .filled : { LONG(1) FILL(0xa5a5a5a5) . += 8; LONG(2) }
}
