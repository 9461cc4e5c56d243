# /// case
# title = "Compressed debug sections are expanded, relocated and joined"
# rules = ["gabi.compressed-input-expanded", "reloc.debug-references-exact", "gabi.contents-copied"]
# targets = ["any"]
# assemble = ["--compress-debug-sections=zlib"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Both markers should be in .debug_info, the second followed by the address of <FUNC-F>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .debug_info,"",%progbits
    .ascii "<DEBUG-A>"
    .fill 200, 1, 0x2e
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"ax",%progbits
f:
    .ascii "<FUNC-F>"
    .section .debug_info,"",%progbits
    .ascii "<DEBUG-B>"
    .dc.a f
    .fill 200, 1, 0x2e
    .section .note.GNU-stack,"",%progbits
