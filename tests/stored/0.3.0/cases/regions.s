# /// case
# title = "Regions are filled in order, also when the later statements take no input"
# rules = ["gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "fail"
# ///
# This is the smallest firmware: code and constants, and no data.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a constant
    .section .rodata.constant,"a",%progbits
constant:
    .ascii "<CONSTANT>"
#--- script.ld
MEMORY { rom (rx) : ORIGIN = 0x100000, LENGTH = 256K  ram (rw) : ORIGIN = 0x200000, LENGTH = 256K }
SECTIONS {
  .text : { *(.text) } > rom
  .rodata : { *(.rodata.*) } > rom
  .data : { *(.data) } > ram
  .bss : { *(.bss) } > ram
}
