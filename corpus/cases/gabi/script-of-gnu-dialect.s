# /// case
# title = "NEXT, BLOCK and sane expressions give the values that the manual of GNU ld says"
# rules = ["gabi.script-symbols-right", "gabi.script-places-outputs"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# With SANE_EXPR a number stays a number.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"a",%progbits
    .ascii "<ONE>"
#--- script.ld
LD_FEATURE("SANE_EXPR")
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  following = NEXT(64);
  .one BLOCK(32) : { *(.one) size = SIZEOF(.text); CONSTRUCTORS }
}
