# /// case
# title = "Debug info changes the id"
# rules = ["buildid.changes-with-debug-info"]
# needs = ["build-id"]
# steps = ["ld --build-id one.o -o first", "ld --build-id two.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The programs differ in one name in their DWARF. Debug files are stored under the id, so it should differ too.
#--- one.s
    .file "main.c"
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
#--- two.s
    .file "main.c"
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
    .asciz "depth"
    .section .note.GNU-stack,"",%progbits
