# /// case
# title = "The id survives GNU strip, objcopy and debug splitting"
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
#     "objcopy linked copied",
#     "objcopy --only-keep-debug linked out.debug",
#     "strip linked -o stripped",
#     "objcopy --add-gnu-debuglink=out.debug stripped out",
# ]
# targets = ["any"]
# judge = ["copied", "out.debug", "out"]
# refusal = "fail"
# ///
# All five files should carry one id, and no reader should lose it in the programs.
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
