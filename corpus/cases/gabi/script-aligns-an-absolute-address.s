# /// case
# title = "Inside a section, the location counter can be set to an absolute address"
# rules = ["gabi.script-places-outputs", "gabi.script-symbols-right"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Kernels and firmware align the address in this way, and not the offset.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<ONE>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : { *(.one) . = ALIGN(ABSOLUTE(.), 64); one_end = .; }
}
