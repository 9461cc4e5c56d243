# /// case
# title = "Garbage collection of an unused section whose name is a C identifier"
# rules = ["gabi.collection-choice"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# upstream = ["https://github.com/rui314/mold/issues/1571"]
# ///
# No __start_table is used. Keeping the section anyway only wastes space.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section table,"a",%progbits
    .ascii "<ENTRY-A>"
    .section .note.GNU-stack,"",%progbits
