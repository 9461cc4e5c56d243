# /// case
# title = "A script that discards the id"
# rules = ["buildid.style-honoured"]
# needs = ["build-id", "script"]
# steps = ["ld --build-id -T link.ld main.o -o out"]
# targets = ["any"]
# refusal = "observed"
# ///
# The script and the option contradict each other. This records what the linker does.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- link.ld
SECTIONS {
    . = 0x400000 + SIZEOF_HEADERS;
    /DISCARD/ : { *(.note*) }
    .text : { *(.text) }
}
