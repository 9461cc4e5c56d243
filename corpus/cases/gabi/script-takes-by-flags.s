# /// case
# title = "INPUT_SECTION_FLAGS takes only the sections with those flags"
# rules = ["gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# One pattern matches both sections.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .part.a,"aw",%progbits
    .ascii "<WRITABLE>"
    .section .part.b,"a",%progbits
    .ascii "<CONSTANT>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .constant : { INPUT_SECTION_FLAGS(SHF_ALLOC & !SHF_WRITE) *(.part.*) }
  . = ALIGN(0x1000);
  .writable : { *(.part.*) }
}
