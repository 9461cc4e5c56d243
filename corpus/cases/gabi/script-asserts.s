# /// case
# title = "A link fails if an ASSERT of its script is false"
# rules = ["gabi.script-conditions-enforced"]
# needs = ["script"]
# steps = [{ refuse = "ld a.o -T small.ld -o out", twin = "ld a.o -T large.ld -o twin" }]
# refusal = "unsupported"
# ///
# The twin has room for the code.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
#--- small.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  ASSERT(SIZEOF(.text) < 4, "the code is too long")
}
#--- large.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  ASSERT(SIZEOF(.text) < 400, "the code is too long")
}
