# /// case
# title = "Garbage collection keeps what the entry point reaches"
# rules = ["gabi.needed-section-survives", "gabi.references-resolve", "gabi.contents-copied"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# f, the table in b.o and g should stay, each pointing at the next.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .dc.a table
    .section .text.dead,"ax",%progbits
dead:
    .ascii "<FUNC-DEAD>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .data.table,"aw",%progbits
    .balign 16
    .globl table
table:
    .ascii "<TABLE>."
    .dc.a g
    .section .text.g,"ax",%progbits
g:
    .ascii "<FUNC-G>"
    .section .note.GNU-stack,"",%progbits
