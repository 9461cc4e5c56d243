# /// case
# title = "SHF_EXCLUDE in the place of the proposed discard flag"
# rules = ["gabi.undecided-section-choice"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# proposal = true
# ///
# The same table with an existing flag. Some linkers already drop it without an error.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FIRST-COPY>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<COPY-B>"
.Linner:
    .long 0
    .section .odd,"ae",%0x6abc0001
    .ascii "<ODD-BODY>"
    .dc.a .Linner
    .section .note.GNU-stack,"",%progbits
