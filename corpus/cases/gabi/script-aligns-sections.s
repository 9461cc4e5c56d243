# /// case
# title = "An output section has the address and the alignments that its statement gives"
# rules = ["gabi.script-places-outputs", "gabi.script-places-inputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# SUBALIGN takes the place of the alignment of each input.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<ONE>"
    .section .two.a,"a",%progbits
    .ascii "<TWO-A>"
    .section .two.b,"a",%progbits
    .ascii "<TWO-B>"
    .section .three,"a",%progbits
    .ascii "<THREE>"
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one 0x410000 : { *(.one) . += 5; }
  .two : SUBALIGN(32) { *(.two.*) }
  .three : ALIGN(256) { *(.three) . = ALIGN(16); }
}
