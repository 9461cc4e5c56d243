# /// case
# title = "__start_ and __stop_ enclose read-only and writable inputs alike"
# rules = ["gabi.start-stop-enclose-sections"]
# needs = ["start-stop"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# upstream = ["https://github.com/rui314/mold/issues/1196"]
# ///
# Both entries should lie between the two symbols.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a __start_table, __stop_table, first
    .section table,"a",%progbits
first:
    .ascii "<ENTRY-A>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section table,"aw",%progbits
    .ascii "<ENTRY-B>"
    .section .note.GNU-stack,"",%progbits
