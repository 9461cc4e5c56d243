# /// case
# title = "Sections go to their regions, and are stored where AT> says"
# rules = ["gabi.script-load-addresses-right", "gabi.script-places-outputs", "gabi.script-symbols-right"]
# needs = ["script-regions"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Start-up code copies .data from rom to ram between these symbols.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a data_stored, data_start, stack_top
    .section .data,"aw",%progbits
    .balign 8
    .ascii "<DATA>"
    .section .fast,"aw",%progbits
    .balign 16
    .ascii "<FAST>"
    .bss
    .zero 24
#--- script.ld
MEMORY {
  rom (rx) : ORIGIN = 0x400000, LENGTH = 64K
  ram (w!x) : org = 0x600000, len = 64K
}
REGION_ALIAS("code", rom);
SECTIONS {
  .text : { *(.text) } > code
  .data : { data_start = .; *(.data) } > ram AT> rom
  .fast : { *(.fast) } > ram AT> rom
  .bss (NOLOAD) : { *(.bss) } > ram
  data_stored = LOADADDR(.data);
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
