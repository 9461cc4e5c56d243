# /// case
# title = "The id survives eu-strip's splitting"
# rules = [
#     "buildid.survives-post-processing",
#     "buildid.notes-parse",
#     "buildid.note-is-loaded",
#     "buildid.debug-links-well-formed",
#     "buildid.split-keeps-layout",
# ]
# needs = ["build-id"]
# steps = [
#     "ld --build-id main.o -o linked",
#     "eu-strip -f out.debug -o out linked",
#     "cp out.debug kept.debug",
# ]
# targets = ["any"]
# refusal = "fail"
# ///
# rpm splits debug info this way. The debug file keeps stale program headers, which is no fault.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .debug_abbrev,"",%progbits
    .byte 1, 0x11, 0, 0x03, 0x08, 0, 0, 0    /* a compile unit with a name */
    .section .debug_info,"",%progbits
    .long 14
    .short 3
    .long 0
    .byte 8, 1
    .asciz "width"
    .section .note.GNU-stack,"",%progbits
