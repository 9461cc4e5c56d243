# /// case
# title = "Garbage collection of an object that has only unloaded data"
# rules = ["gabi.collection-choice"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# No rule says whether <INFO> stays when nothing else of b.o does.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .info,"",%progbits
    .ascii "<INFO>"
    .section .note.GNU-stack,"",%progbits
