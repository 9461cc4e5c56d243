# /// case
# title = "A script's symbol keeps a value that lies just below its section"
# rules = ["gabi.script-symbols-right"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Rounding the location counter down is how a script finds the start of a page or of a cache line.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>.........."
    .section .one,"ax",%progbits
    .ascii "<ONE>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : { *(.one) line = ABSOLUTE(.) & ~15; }
}
