# /// case
# title = "Two COMDAT groups are signed by nameless section symbols"
# rules = ["gabi.undecided-section-choice"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# upstream = ["https://github.com/llvm/llvm-project/pull/209841", "https://github.com/llvm/llvm-project/issues/64429"]
# ///
# GNU as does this when a group is named after its section. By the letter both signatures are empty; the author meant
# two groups.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .one,"aG",%progbits,.one,comdat
    .ascii "<GROUP-ONE>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .two,"aG",%progbits,.two,comdat
    .ascii "<GROUP-TWO>"
    .section .note.GNU-stack,"",%progbits
