# /// case
# title = "Garbage collection of a section that only a weak __start_ reaches"
# rules = ["gabi.collection-choice"]
# needs = ["start-stop", "gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# GNU ld keeps it by default, and LLD does not.
#--- a.s
    .weak __start_table, __stop_table
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a __start_table, __stop_table
    .section table,"a",%progbits
    .ascii "<ENTRY-A>"
    .section .note.GNU-stack,"",%progbits
