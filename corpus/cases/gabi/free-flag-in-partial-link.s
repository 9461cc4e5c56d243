# /// case
# title = "-r and an unassigned generic flag"
# rules = ["gabi.undefined-flag-choice"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["patch a.o .odd:sh_flags|={discard-bit:0x1000}", "ld -r a.o -o out"]
# refusal = "observed"
# proposal = true
# ///
# If -r clears the proposed discard flag, the final link never sees it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
