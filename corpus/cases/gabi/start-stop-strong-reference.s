# /// case
# title = "Garbage collection of a section that only __start_ reaches"
# rules = ["gabi.collection-choice"]
# needs = ["start-stop", "gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "observed"
# ///
# A linker that drops the section has no bounds to define, and refuses.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a __start_table, __stop_table
    .section table,"a",%progbits
    .ascii "<ENTRY-A>"
    .section .note.GNU-stack,"",%progbits
