# /// case
# title = "LOG2CEIL, HIDDEN and exclusive or give their values"
# rules = ["gabi.script-symbols-right"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Not every linker has these.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a secret
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  bits = LOG2CEIL(0x101);
  HIDDEN(secret = . + 2);
  mixed = 0xff ^ 0x0f;
}
