# /// case
# title = "What a program exports survives collection"
# rules = ["gabi.needed-section-survives"]
# needs = ["gc-sections", "shared"]
# targets = ["any"]
# steps = [
#     "ld -shared lib.o -o lib.so",
#     "ld --gc-sections --dynamic-list=list -dynamic-linker /lib/ld.so a.o lib.so -o out",
#     "ld --gc-sections --export-dynamic -dynamic-linker /lib/ld.so a.o lib.so -o all",
# ]
# refusal = "fail"
# ///
# Only the library refers to `callback`, and only the list names `listed`.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
_start:
    .ascii "<START>"
    .data
    .globl pointer
pointer:
    .dc.a library
    .section .text.callback,"ax",%progbits
    .globl callback
callback:
    .ascii "<CALLBACK>"
    .section .text.listed,"ax",%progbits
    .globl listed
listed:
    .ascii "<LISTED>"
    .section .text.unlisted,"ax",%progbits
    .globl unlisted
unlisted:
    .ascii "<UNLISTED>"
    .section .note.GNU-stack,"",%progbits
#--- lib.s
    .data
    .globl library
    .type library,%object
library:
    .dc.a callback
    .size library,.-library
    .section .note.GNU-stack,"",%progbits
#--- list
{ listed; };
