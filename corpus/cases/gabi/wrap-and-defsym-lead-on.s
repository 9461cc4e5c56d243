# /// case
# title = "Collection follows references as --wrap and --defsym redirect them"
# rules = ["gabi.needed-section-survives", "gabi.references-resolve"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections --wrap=open --defsym=alias=meant a.o b.o -o out"]
# refusal = "fail"
# ///
# No relocation names `__wrap_open` or `meant`.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
_start:
    .ascii "<START>"
    .dc.a open, alias
    .section .text.__wrap_open,"ax",%progbits
    .globl __wrap_open
__wrap_open:
    .ascii "<WRAP-OPEN>"
    .dc.a __real_open
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.open,"ax",%progbits
    .globl open
open:
    .ascii "<OPEN>"
    .section .text.meant,"ax",%progbits
    .globl meant
meant:
    .ascii "<MEANT>"
    .section .note.GNU-stack,"",%progbits
