# /// case
# title = "An unknown type with the unassigned generic flag 0x8"
# rules = ["gabi.undefined-flag-choice"]
# targets = ["any"]
# steps = ["patch a.o .odd:sh_flags|=0x8", "ld a.o -o out"]
# refusal = "observed"
# proposal = true
# ///
# A candidate for the proposed discard flag. This shows what deployed linkers do with it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
