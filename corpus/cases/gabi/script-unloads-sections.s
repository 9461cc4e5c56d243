# /// case
# title = "INFO and COPY make a section that is not loaded"
# rules = ["gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Their inputs are not loaded either.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"",%progbits
    .ascii "<ONE>"
    .section .two,"",%progbits
    .ascii "<TWO>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one 0 (INFO) : { *(.one) }
  .two 0 (COPY) : { *(.two) }
}
