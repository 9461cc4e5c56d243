# /// case
# title = "TARGET(binary) and -b binary make a section and three symbols of any file"
# rules = ["gabi.references-resolve", "gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -b binary one.txt -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The entry point refers to the bounds of both files.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a _binary_one_txt_start, _binary_one_txt_end, _binary_two_txt_size
#--- one.txt
The first file of plain data.
#--- two.txt
The second one, which is longer than that.
#--- script.ld
TARGET(binary)
INPUT(two.txt)
OUTPUT_FORMAT("elf64-x86-64")
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  . = ALIGN(0x1000);
  .data : { *(.data) }
}
