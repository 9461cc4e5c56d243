# /// case
# title = "STARTUP puts its file before all others"
# rules = ["gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The command names only the other object.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<LATER>"
#--- first.s
    .section .one,"a",%progbits
    .ascii "<FIRST>"
#--- script.ld
STARTUP(first.o)
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : { *(.one) }
}
