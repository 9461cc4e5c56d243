# /// case
# title = "Only one .gnu.linkonce section of a name stays"
# rules = ["gabi.linkonce-deduplicated"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# upstream = ["https://github.com/rui314/mold/issues/270"]
# ///
# <SECOND-COPY> should go.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .gnu.linkonce.r.once,"a",%progbits
    .ascii "<FIRST-COPY>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .gnu.linkonce.r.once,"a",%progbits
    .ascii "<SECOND-COPY>"
    .section .note.GNU-stack,"",%progbits
