# /// case
# title = "A reference to a section that /DISCARD/ removes is refused"
# rules = ["gabi.script-discarded-reference-refused"]
# needs = ["script"]
# targets = ["any"]
# steps = [{ refuse = "ld -T drop.ld main.o bad.o -o out", twin = "ld -T drop.ld main.o good.o -o twin" }]
# upstream = ["https://github.com/llvm/llvm-project/issues/58891"]
# ///
# bad.o points at gone, which the script discards. good.o points at _start.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a slot
    .section .gone,"a",%progbits
    .globl gone
gone:
    .ascii "<GONE>"
    .section .note.GNU-stack,"",%progbits
#--- bad.s
    .section .data,"aw",%progbits
    .globl slot
slot:
    .ascii "<SLOT>.."
    .dc.a gone
    .section .note.GNU-stack,"",%progbits
#--- good.s
    .section .data,"aw",%progbits
    .globl slot
slot:
    .ascii "<SLOT>.."
    .dc.a _start
    .section .note.GNU-stack,"",%progbits
#--- drop.ld
SECTIONS {
    /DISCARD/ : { *(.gone) }
    . = 0x400000;
    .text : { *(.text .text.*) }
}
