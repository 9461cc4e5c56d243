# /// case
# title = "A record outside the group of a target that loses"
# rules = ["gabi.undecided-section-choice"]
# needs = ["comdat"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/llvm/llvm-project/pull/220817"]
# ///
# b.o is invalid: its record should be in the group. The linker may drop the record, keep it or refuse.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FIRST-COPY>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<SECOND-COPY>"
.Linner:
    .long 0
    .section .meta,"ao",%progbits,.Linner
    .ascii "<META-SECOND>"
    .section .note.GNU-stack,"",%progbits
