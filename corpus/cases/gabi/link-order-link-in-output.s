# /// case
# title = "The output's sh_link names the section that holds the targets"
# rules = ["gabi.link-order-target-named", "gabi.link-order-names-section"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# If .meta still has SHF_LINK_ORDER, its sh_link should name .text.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .meta,"ao",%progbits,f
    .ascii "<META-F>"
    .dc.a f
    .section .note.GNU-stack,"",%progbits
