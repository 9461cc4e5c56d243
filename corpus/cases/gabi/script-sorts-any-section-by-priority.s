# /// case
# title = "SORT_BY_INIT_PRIORITY orders sections of any name by their number"
# rules = ["gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# By name, 20 would come before 3.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .steps.20,"a",%progbits
    .ascii "<TWENTY>"
    .section .steps.3,"a",%progbits
    .ascii "<THREE>."
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .steps : { KEEP(*(SORT_BY_INIT_PRIORITY(.steps.*))) }
}
