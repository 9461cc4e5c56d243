# /// case
# title = "GOT references reach their slots when a script puts a gap before .got.plt"
# rules = ["reloc.undefined-weak-is-zero"]
# needs = ["script"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# That is how a script keeps the two on pages of their own.
#--- a.s
    .include "prelude.inc"
    .weak absent
    function _start
    got_address_of absent
    exit_with 0
    end_function _start
#--- script.ld
SECTIONS {
  . = 0x400000;
  .text : { *(.text .text.*) }
  . = ALIGN(0x10000);
  .got : { *(.got) }
  . = ALIGN(0x10000);
  .got.plt : { *(.got.plt) }
}
