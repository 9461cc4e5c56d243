# /// case
# title = "A section in KEEP() survives collection, with what it refers to"
# rules = ["gabi.needed-section-survives"]
# needs = ["gc-sections", "script"]
# targets = ["any"]
# steps = ["ld --gc-sections -T script a.o -o out"]
# refusal = "fail"
# ///
# Nothing refers to .table.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
_start:
    .ascii "<START>"
    .section .text.handler,"ax",%progbits
    .globl handler
handler:
    .ascii "<HANDLER>"
    .section .table,"aw",%progbits
    .ascii "<TABLE>."
    .dc.a handler
    .section .note.GNU-stack,"",%progbits
#--- script
ENTRY(_start)
SECTIONS {
    . = 0x400000 + SIZEOF_HEADERS;
    .text : { *(.text .text.*) }
    .table : { KEEP(*(.table)) }
}
