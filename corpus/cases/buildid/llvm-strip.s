# /// case
# title = "The id survives llvm-strip and llvm-objcopy"
# rules = ["buildid.survives-post-processing", "buildid.notes-parse", "buildid.note-is-loaded"]
# needs = ["build-id"]
# steps = [
#     "ld --build-id main.o -o linked",
#     "llvm-strip linked -o stripped",
#     "llvm-objcopy --strip-sections linked out",
# ]
# targets = ["any"]
# refusal = "fail"
# ///
# Without section headers, the PT_NOTE alone should lead to the id.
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
