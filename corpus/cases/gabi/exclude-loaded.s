# /// case
# title = "SHF_EXCLUDE together with SHF_ALLOC"
# rules = ["gabi.undecided-section-choice"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "observed"
# partial-link = true
# ///
# Solaris documents that SHF_ALLOC cancels the flag; GNU ld drops the section.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .private,"ae",%progbits
    .ascii "<EXCLUDED>"
    .section .note.GNU-stack,"",%progbits
