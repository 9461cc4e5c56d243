# /// case
# title = "An assigned symbol has the value of its expression"
# rules = ["gabi.script-symbols-right"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# Each operator and function that all linkers have is used once.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a wanted, secret, inside, own
    .section .one,"a",%progbits
    .balign 16
    .ascii "<ONE>"
    .globl own
own:
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text) }
  .one : { *(.one) inside = .; fixed = ABSOLUTE(.); }
  sums = 1 + 2 * 3 - 16 / 4 % 3;
  bits = (1 << 8 | 0xf0 >> 4) & ~2;
  tests = (1 < 2 && 2 >= 2 || !1) + (3 == 3) + (3 != 3) ? 4K : 1M;
  bounds = MAX(SIZEOF(.one), ALIGNOF(.one)) + MIN(5, 7) + ALIGN(0x123, 16);
  page = ALIGN(CONSTANT(MAXPAGESIZE));
  base = SEGMENT_START("text-segment", 0x10000);
  known = DEFINED(own) ? ADDR(.one) : 0;
  sums += 2;
  PROVIDE(wanted = . + 8);
  PROVIDE(own = 1);
  PROVIDE_HIDDEN(secret = ADDR(.text) + 4);
}
