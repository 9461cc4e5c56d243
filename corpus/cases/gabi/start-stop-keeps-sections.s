# /// case
# title = "-z nostart-stop-gc makes __start_ keep its sections"
# rules = ["gabi.start-stop-keeps-sections", "gabi.start-stop-enclose-sections"]
# needs = ["start-stop", "start-stop-option", "gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections -z nostart-stop-gc a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Both entries should stay, between the two symbols.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a __start_table, __stop_table
    .section table,"a",%progbits
    .ascii "<ENTRY-A>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section table,"a",%progbits
    .ascii "<ENTRY-B>"
    .section .note.GNU-stack,"",%progbits
