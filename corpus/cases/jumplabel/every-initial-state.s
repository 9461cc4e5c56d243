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
    .include "target.inc"
.macro site form, target, key
1:  \form \target
    .pushsection __jump_table,"aw",%progbits
    .balign WORD
    fields \target, \key
    .popsection
.endm
    .text
    .balign 4
    .globl _start
    .type _start, %function
_start:
    site off, .Lcold, starts_off
    site on, .Lnear, starts_off+1
    site on, .Lnear, starts_on
    site off, .Lnear, starts_on+1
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
    .section .note.GNU-stack,"",%progbits
#--- target.inc
WORD = 8
.macro off target
    .byte 0x0f, 0x1f, 0x44, 0, 0
.endm
.macro on target
    jmp \target
.endm
.macro fields target, key
    .long 1b - ., \target - .
    .quad \key - .
.endm
#--- target.inc i386
WORD = 4
.macro off target
    .byte 0x3e, 0x8d, 0x74, 0x26, 0
.endm
.macro on target
    jmp \target
.endm
.macro fields target, key
    .long 1b - ., \target - ., \key - .
.endm
#--- target.inc aarch64 aarch64_be ppc64le
WORD = 8
.macro off target
    nop
.endm
.macro on target
    b \target
.endm
.macro fields target, key
    .long 1b - ., \target - .
    .quad \key - .
.endm
#--- target.inc arm
WORD = 4
    .arch armv7-a
.macro off target
    nop
.endm
.macro on target
    b \target
.endm
.macro fields target, key
    .long 1b, \target, \key
.endm
#--- target.inc s390x
WORD = 8
.macro off target
    brcl 0, \target
.endm
.macro on target
    brcl 15, \target
.endm
.macro fields target, key
    .long 1b - ., \target - .
    .quad \key - .
.endm
#--- target.inc riscv64
WORD = 8
    .option norvc
    .option norelax
.macro off target
    nop
.endm
.macro on target
    jal zero, \target
.endm
.macro fields target, key
    .long 1b - ., \target - .
    .quad \key - .
.endm
