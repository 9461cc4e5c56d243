# /// case
# title = "GNU strip and objcopy keep the probes"
# rules = ["stapsdt.strip-keeps-probes", "stapsdt.link-keeps-probes", "stapsdt.base-section-present"]
# targets = ["any"]
# steps = [
#     "ld main.o -o out",
#     "strip out -o stripped",
#     "objcopy --only-keep-debug out debug",
#     "strip --strip-debug main.o -o less.o",
# ]
# refusal = "fail"
# ///
# The notes are not loaded, yet tracers need them in the stripped program. The debug file and the object should keep
# them too.
#--- sdt.inc
    .macro probe name
990: nop
    .pushsection .note.stapsdt,"?",%note
    .balign 4
    .4byte 8, 992f-991f, 3
    .asciz "stapsdt"
991: .dc.a 990b, _.stapsdt.base, 0
    .asciz "t", "\name", ""
992: .balign 4
    .popsection
    .endm
    .section .stapsdt.base,"aGR",%progbits,.stapsdt.base,comdat
    .weak _.stapsdt.base
    .hidden _.stapsdt.base
_.stapsdt.base: .space 1
    .section .note.GNU-stack,"",%progbits
    .text
    .balign 4
#--- main.s
    .include "sdt.inc"
    .globl _start
_start:
    probe start
    probe stop
