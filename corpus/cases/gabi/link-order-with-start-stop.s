# /// case
# title = "Garbage collection of records that __start_ also reaches"
# rules = ["gabi.collection-choice"]
# needs = ["start-stop", "gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# g is dead, but __start_meta may keep its record, and the record then keeps g.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f, __start_meta, __stop_meta
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .text.g,"ax",%progbits
g:
    .ascii "<FUNC-G>"
    .section meta,"ao",%progbits,g
    .ascii "<META-G>"
    .dc.a g
    .section meta,"ao",%progbits,f
    .ascii "<META-F>"
    .dc.a f
    .section .note.GNU-stack,"",%progbits
