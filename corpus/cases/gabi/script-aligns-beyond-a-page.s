# /// case
# title = "A segment's address and offset agree modulo its alignment when a script aligns beyond a page"
# rules = ["gabi.segments-loadable"]
# needs = ["script"]
# steps = ["ld a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# A linker that raises p_align for the script's sake must lay the file out to match.
#--- a.s
    .include "prelude.inc"
    function _start
    .cfi_startproc
    exit_with 0
    .cfi_endproc
    end_function _start
#--- script.ld
SECTIONS {
  . = 0x400000 + SIZEOF_HEADERS;
  .text : { *(.text*) }
  . = ALIGN(0x10000);
  .eh_frame : { KEEP(*(.eh_frame)) }
  . = ALIGN(0x10000);
  .data : { *(.data) }
}
