# /// case
# title = "The proposed discard flag drops a section of unknown type"
# rules = ["gabi.nonconforming-discard-honoured"]
# targets = ["any"]
# steps = ["patch a.o .odd:sh_flags|={discard-bit:0x1000}", "ld a.o -o out"]
# refusal = "fail"
# proposal = true
# upstream = ["https://groups.google.com/g/generic-abi/c/3ZMVJDF79g8"]
# ///
# <ODD-BODY> should go without an error, and so should <META>, which is tied to it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
odd:
    .ascii "<ODD-BODY>"
    .section .meta,"ao",%progbits,odd
    .ascii "<META>"
    .section .note.GNU-stack,"",%progbits
