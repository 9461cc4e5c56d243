# /// case
# title = "PHDRS decides which segments there are, and their flags"
# rules = ["gabi.script-segments-as-declared"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The note is in two segments.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .data,"aw",%progbits
    .ascii "<DATA>"
    .section .note.own,"a",%note
    .balign 4
    .long 4, 0, 1
    .asciz "OWN"
#--- script.ld
PHDRS {
  headers PT_PHDR PHDRS;
  code PT_LOAD FILEHDR PHDRS FLAGS(5);
  data PT_LOAD AT(0x700000) FLAGS(6);
  notes PT_NOTE;
}
SECTIONS {
  . = 0x400000 + SIZEOF_HEADERS;
  .text : { *(.text) } :code
  .note.own : { *(.note.own) } :code :notes
  . = 0x600000;
  .data : { *(.data) } :data
}
