# /// case
# title = "A link fails if a reference breaks NOCROSSREFS"
# rules = ["gabi.script-conditions-enforced"]
# needs = ["script"]
# steps = [{ refuse = "ld a.o -T both.ld -o out", twin = "ld a.o -T back.ld -o twin" }]
# refusal = "unsupported"
# ///
# The twin forbids only the other direction.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a one
    .section .one,"a",%progbits
    .ascii "<ONE>"
    one:
#--- both.ld
NOCROSSREFS(.text .one)
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : { *(.one) }
}
#--- back.ld
NOCROSSREFS_TO(.text .one)
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : { *(.one) }
}
