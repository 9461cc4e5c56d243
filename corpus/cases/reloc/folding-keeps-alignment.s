# /// case
# title = "A folded function keeps its own alignment"
# rules = ["gabi.input-alignment-honoured"]
# needs = ["icf"]
# steps = ["ld --icf=all a.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/rui314/mold/issues/1596"]
# ///
# Only the second of two equal functions asks for 64 bytes.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
    .balign 64
_start:
    call loose
    call strict
    ret
    .size _start,.-_start
    .section .text.loose,"ax",%progbits
    .globl loose
    .type loose,%function
loose:
    movabs $0x1122334455667788, %rax
    ret
    .size loose,.-loose
    .section .text.strict,"ax",%progbits
    .globl strict
    .type strict,%function
    .balign 64
strict:
    movabs $0x1122334455667788, %rax
    ret
    .size strict,.-strict
    .section .note.GNU-stack,"",%progbits
