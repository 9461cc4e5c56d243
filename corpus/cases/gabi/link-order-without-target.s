# /// case
# title = "SHF_LINK_ORDER with an sh_link of 0 is accepted"
# rules = ["gabi.needed-section-survives"]
# targets = ["any"]
# steps = ["patch a.o .meta:sh_flags|=0x80", "ld a.o -o out"]
# refusal = "observed"
# ///
# Compilers write this when the described symbol is gone. The gABI has no rule, and the section is usually kept.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .meta,"a",%progbits
    .ascii "<META>"
    .section .note.GNU-stack,"",%progbits
