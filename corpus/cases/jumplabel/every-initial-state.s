# /// case
# title = "Sites in all four initial states survive a link"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.table-well-formed",
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.site-encoding",
#     "jumplabel.one-key-per-site",
#     "jumplabel.sites-disjoint",
#     "jumplabel.jump-goes-to-target",
#     "jumplabel.instruction-boundaries",
#     "jumplabel.target-in-reach",
#     "jumplabel.target-in-same-function",
#     "jumplabel.same-unwind-state",
#     "jumplabel.key-well-formed",
#     "jumplabel.initial-state",
#     "jumplabel.patch-round-trip",
# ]
# targets = ["any"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# A key starts off or on, and a branch is unlikely or likely. One target lies in the function's cold part. Every
# record must come out as it went in.
#--- main.s
    .include "prelude.inc"
    .text
    .balign 4
    .globl _start
    .type _start, %function
_start:
    jump_site site_off, starts_off, .Lcold
    jump_site site_on, starts_off+1, .Lnear
    jump_site site_on, starts_on, .Lnear
    jump_site site_off, starts_on+1, .Lnear
    nop
.Lnear:
    nop
    .size _start, . - _start
    .section .text.unlikely,"ax",%progbits
    .balign 4
    .type _start.cold, %function
_start.cold:
.Lcold:
    nop
    .size _start.cold, . - _start.cold
    .data
    .balign WORD
starts_on:
    .long 1
    .balign WORD
    .dc.a 1
    .bss
    .balign WORD
starts_off:
    .zero 2 * WORD
