# /// case
# title = "Code lies at a multiple of the alignment that its output section states"
# rules = ["gabi.section-alignment-valid"]
# targets = ["ppc64le"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# A linker that reserves room for stubs may raise the alignment after it has chosen the address.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
