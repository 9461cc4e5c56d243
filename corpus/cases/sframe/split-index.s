# /// case
# title = "A split SFrame index follows the order of the code"
# rules = ["sframe.split-index-sorted"]
# steps = ["ld main.o -o out"]
# proposal = true
# refusal = "fail"
# ///
# `middle` goes to an output section of its own, so SHF_LINK_ORDER has to move its entry to one end of the index.
#--- main.s
    .macro function name, home
    .section \home,"ax",%progbits
    .globl \name
\name:
.L\name:
    ret
    .section .sframe_info,"a",%progbits
.Lrows_\name:
    .byte 1, 0, 0, 0, 0,  0, 3, 8
    .section .sframe_idx,"ao",%progbits,.L\name
    .balign 8
    .quad .L\name - .
    .long 1, .Lrows_\name - .
    .endm

    function _start, .text.first
    function middle, other_code
    function last, .text.last
    .section .note.GNU-stack,"",%progbits
