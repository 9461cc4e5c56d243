# /// case
# title = "A referenced record keeps the section that it describes"
# rules = ["gabi.link-order-shares-fate"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/qualcomm/eld/pull/1085"]
# ///
# Only <META-F> is referenced, and it has no relocation. <FUNC-F> should stay with it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a record
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .meta,"ao",%progbits,f
record:
    .ascii "<META-F>"
    .section .note.GNU-stack,"",%progbits
