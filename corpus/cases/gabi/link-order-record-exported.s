# /// case
# title = "A SHF_LINK_ORDER record that defines an exported symbol keeps its target"
# rules = ["gabi.link-order-shares-fate", "gabi.needed-section-survives"]
# needs = ["gc-sections", "shared"]
# targets = ["any"]
# refusal = "observed"
# steps = ["ld -shared --gc-sections a.o -o out"]
# ///
# Only the exported symbol reaches <META-F>, and nothing else reaches <FUNC-F>. Both should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .meta,"ao",%progbits,f
    .globl record
record:
    .ascii "<META-F>"
    .section .note.GNU-stack,"",%progbits
