# /// case
# title = "The proposed discard flag together with SHF_OS_NONCONFORMING"
# rules = ["gabi.undecided-section-choice"]
# targets = ["any"]
# steps = ["patch a.o .odd:sh_flags|={discard-bit:0x1000}", "ld a.o -o out"]
# refusal = "observed"
# proposal = true
# ///
# One flag asks for a refusal and the other for silence. The proposal does not say which wins.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"0x102",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
