# /// case
# title = "The data segment begins and ends where DATA_SEGMENT_ALIGN and its kin allow"
# rules = ["gabi.script-places-outputs", "gabi.script-symbols-right", "gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# As in the default scripts, ONLY_IF_RO and ONLY_IF_RW choose one of two places.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .table,"aw",%progbits
    .ascii "<TABLE>"
    .section .data.rel.ro,"aw",%progbits
    .ascii "<RELRO>"
    .section .data,"aw",%progbits
    .ascii "<DATA>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .constants : ONLY_IF_RO { *(.table) }
  . = DATA_SEGMENT_ALIGN(CONSTANT(MAXPAGESIZE), CONSTANT(COMMONPAGESIZE));
  .data.rel.ro : { *(.data.rel.ro) }
  . = DATA_SEGMENT_RELRO_END(0, .);
  .variables : ONLY_IF_RW { *(.table) }
  .data : { *(.data) }
  data_end = .;
  . = DATA_SEGMENT_END(.);
}
