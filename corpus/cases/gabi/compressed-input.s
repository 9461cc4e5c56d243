# /// case
# title = "A compressed section is expanded, whatever its name"
# rules = ["gabi.compressed-input-expanded", "gabi.contents-copied"]
# targets = ["any"]
# steps = ["patch b.o .packed:sh_flags|=0x800", "ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# .packed is a compression header and the zlib stream of <PACKED> and 56 dots. The output should hold that text, or
# say that it is compressed.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .packed,"",%progbits
    .balign 8
    .long 1, 0
    .quad 64, 1
    .byte 0x78, 0xda, 0xb3, 0x09, 0x70, 0x74, 0xf6, 0x76, 0x75, 0xb1, 0xd3, 0x23
    .byte 0x13, 0x00, 0x00, 0xa0, 0x2d, 0x0c, 0x33
    .section .note.GNU-stack,"",%progbits
#--- b.s i386 arm riscv32
    .section .packed,"",%progbits
    .balign 4
    .long 1, 64, 1
    .byte 0x78, 0xda, 0xb3, 0x09, 0x70, 0x74, 0xf6, 0x76, 0x75, 0xb1, 0xd3, 0x23
    .byte 0x13, 0x00, 0x00, 0xa0, 0x2d, 0x0c, 0x33
    .section .note.GNU-stack,"",%progbits
