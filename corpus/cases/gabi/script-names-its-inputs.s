# /// case
# title = "A script can name the inputs, the entry point and the exports of its link"
# rules = ["gabi.script-places-inputs", "gabi.entry-is-the-entry-symbol", "gabi.needed-section-survives"]
# needs = ["script"]
# steps = ["ar rc libparts.a member.o", "ld -shared library.o -o libunused.so", "ld -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Only EXTERN asks for the member.
#--- a.s
    .text
    .globl begin
begin:
    .ascii "<ENTRY>."
#--- member.s
    .globl member
    .section .one,"a",%progbits
    .ascii "<MEMBER>"
    member:
#--- library.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
#--- script.ld
OUTPUT_FORMAT("elf64-x86-64")
OUTPUT_ARCH(i386:x86-64)
SEARCH_DIR(.)
INPUT(a.o)
GROUP(-lparts AS_NEEDED(libunused.so))
ENTRY(begin)
EXTERN(member)
VERSION { V1 { global: begin; local: *; }; }
INCLUDE sections.ld
#--- sections.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : { *(.one) }
}
