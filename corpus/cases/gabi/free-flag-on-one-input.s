# /// case
# title = "An unassigned generic flag on one of two sections of a name"
# rules = ["gabi.undefined-flag-choice"]
# targets = ["any"]
# steps = ["patch a.o .odd:sh_flags|={discard-bit:0x1000}", "ld a.o b.o -o out"]
# refusal = "observed"
# proposal = true
# ///
# Old and new objects will meet in one link. The linker may join the two sections or keep them apart.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-OLD>"
    .section .note.GNU-stack,"",%progbits
