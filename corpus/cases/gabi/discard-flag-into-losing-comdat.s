# /// case
# title = "The proposed discard flag saves a link whose table points into a losing copy"
# rules = ["gabi.nonconforming-discard-honoured"]
# targets = ["any"]
# steps = ["patch b.o .odd:sh_flags|={discard-bit:0x1000}", "ld a.o b.o -o out"]
# refusal = "fail"
# proposal = true
# upstream = ["https://groups.google.com/g/generic-abi/c/3ZMVJDF79g8"]
# ///
# This is the shape of the .sframe problem. The link should succeed without <ODD-BODY>.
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
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-BODY>"
    .dc.a .Linner
    .section .note.GNU-stack,"",%progbits
