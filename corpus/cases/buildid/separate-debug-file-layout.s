# /// case
# title = "A debug file that the linker splits off has the program's addresses"
# rules = ["buildid.split-keeps-layout"]
# needs = ["build-id", "separate-debug-file", "pie"]
# steps = [
#     "ld -pie --build-id --separate-debug-file=out.dbg --no-detach main.o -o out",
#     "cp out.dbg kept.dbg",
# ]
# targets = ["any"]
# upstream = ["https://github.com/rui314/mold/issues/1535"]
# refusal = "fail"
# ///
# gdb relocates symbols by section. If .data or .bss lies elsewhere in the debug file, it cannot read variables
# of the running program.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .data
    .ascii "<DATA>.."
    .bss
    .zero 8
    .section .debug_abbrev,"",%progbits
    .byte 1, 0x11, 0, 0x03, 0x08, 0, 0, 0    /* a compile unit with a name */
    .section .debug_info,"",%progbits
    .long 14
    .short 3
    .long 0
    .byte 8, 1
    .asciz "width"
    .section .note.GNU-stack,"",%progbits
