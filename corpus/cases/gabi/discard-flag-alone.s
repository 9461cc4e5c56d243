# /// case
# title = "The proposed discard flag alone drops nothing"
# rules = ["gabi.nonconforming-discard-honoured"]
# targets = ["any"]
# steps = ["patch a.o .odd:sh_flags|={discard-bit:0x1000}", "ld a.o -o out"]
# refusal = "fail"
# proposal = true
# upstream = ["https://groups.google.com/g/generic-abi/c/3ZMVJDF79g8"]
# ///
# The type is known and there is no unknown OS flag, so <ODD-BODY> should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%progbits
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
