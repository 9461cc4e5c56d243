# /// case
# title = "Debug info that the linker splits off changes the id"
# rules = ["buildid.changes-with-debug-info"]
# needs = ["build-id", "separate-debug-file"]
# steps = [
#     "ld --build-id --separate-debug-file=out.dbg --no-detach one.o -o out",
#     "cp out.dbg one.dbg",
#     "ld --build-id --separate-debug-file=out.dbg --no-detach two.o -o out",
#     "cp out.dbg two.dbg",
# ]
# targets = ["any"]
# refusal = "fail"
# ///
# The two debug files differ in one name. With one id and one CRC, gdb takes either for the other.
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
