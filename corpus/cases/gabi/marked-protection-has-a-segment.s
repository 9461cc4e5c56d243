# /// case
# title = "A protection that every object marks gets a PT_GNU_PROPERTY"
# rules = ["gabi.segments-as-needed"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# That is where a loader looks for the properties. Here they are IBT and shadow stacks.
#--- a.s
    .text
    .globl _start
_start:
    endbr64
    ret
    .section .note.gnu.property,"a",%note
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000002, 4, 3, 0
