# /// case
# title = "An id in a merged .notes section is found"
# rules = [
#     "buildid.style-honoured",
#     "buildid.readers-agree",
#     "buildid.note-in-note-section",
#     "buildid.note-is-loaded",
#     "buildid.segment-covers-note",
#     "buildid.recomputes",
# ]
# needs = ["build-id", "script"]
# steps = ["ld --build-id -T link.ld main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Linux lays its notes out this way. No reader should depend on the section's name.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- link.ld
SECTIONS {
    . = 0x400000 + SIZEOF_HEADERS;
    /DISCARD/ : { *(.note.gnu.property) }
    .notes : { *(.note.gnu.build-id) }
    .text : { *(.text) }
}
