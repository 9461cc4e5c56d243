# /// case
# title = "A script that puts the id in .rodata"
# rules = ["buildid.style-honoured", "buildid.note-in-note-section"]
# needs = ["build-id", "script"]
# steps = ["ld --build-id -T link.ld main.o -o out"]
# targets = ["any"]
# refusal = "observed"
# ///
# The id's bytes are in the output, but in no note section. That is the script's hazard.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .rodata
    .ascii "<CONST>."
    .section .note.GNU-stack,"",%progbits
#--- link.ld
SECTIONS {
    . = 0x400000 + SIZEOF_HEADERS;
    .rodata : { *(.rodata) *(.note.gnu.build-id) }
    .text : { *(.text) }
}
