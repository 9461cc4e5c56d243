# /// case
# title = "A combo that just fits its page stays there"
# rules = ["stapsdt.long-nop-can-be-probed", "stapsdt.combo-has-one-entry", "stapsdt.link-keeps-probes"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# The section is page-aligned and the nop10 takes the page's last ten bytes. One byte further on, the kernel would
# refuse it.
#--- main.s
    .include "prelude.inc"
    probe_base
    .balign 4096
    .skip 4085, 0xcc
    .globl _start
_start:
990: .byte 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    probe_note last
    .fill 16, 1, 0xf8
    ret
