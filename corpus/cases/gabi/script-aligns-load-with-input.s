# /// case
# title = "ALIGN_WITH_INPUT keeps the distance between address and load address"
# rules = ["gabi.script-load-addresses-right"]
# needs = ["script-regions"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# One copy loop can then move both sections.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .data,"aw",%progbits
    .ascii "<DATA>"
    .section .fast,"aw",%progbits
    .balign 32
    .ascii "<FAST>"
#--- script.ld
MEMORY {
  rom : ORIGIN = 0x400000, LENGTH = 64K
  ram : ORIGIN = 0x600000, LENGTH = 64K
}
SECTIONS {
  .text : { *(.text) } > rom
  .data : { *(.data) } > ram AT> rom
  .fast : ALIGN_WITH_INPUT { *(.fast) } > ram AT> rom
}
