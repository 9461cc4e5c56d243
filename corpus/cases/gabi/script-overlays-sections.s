# /// case
# title = "The sections of an OVERLAY share an address, and are stored one after another"
# rules = ["gabi.script-load-addresses-right", "gabi.script-places-outputs", "gabi.references-resolve"]
# needs = ["script-overlay"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Each refers to itself, and the entry point to both.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a one, two
    .section .one,"a",%progbits
    .ascii "<BANK-A>"
    one: .dc.a one
    .section .two,"a",%progbits
    .ascii "<BANK-BB>"
    two: .dc.a two, two
    .section .after,"a",%progbits
    .ascii "<AFTER>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  OVERLAY 0x500000 : AT(0x600000) { .one { *(.one) } .two { *(.two) } }
  .after : { *(.after) }
}
