# /// case
# title = "Callers of two interposable functions are not folded"
# rules = ["reloc.imports-bind"]
# needs = ["icf", "shared"]
# steps = ["ld -shared --icf=all a.o -o out"]
# refusal = "fail"
# ///
# `left` and `right` are equal here, but another module may replace either.
#--- a.s
    .section .text.left,"ax",%progbits
    .globl left
    .type left,%function
left:
    movabs $0x1122334455667788, %rax
    ret
    .size left,.-left
    .section .text.right,"ax",%progbits
    .globl right
    .type right,%function
right:
    movabs $0x1122334455667788, %rax
    ret
    .size right,.-right
    .section .text.calls_left,"ax",%progbits
    .globl calls_left
    .type calls_left,%function
calls_left:
    call left@PLT
    ret
    .size calls_left,.-calls_left
    .section .text.calls_right,"ax",%progbits
    .globl calls_right
    .type calls_right,%function
calls_right:
    call right@PLT
    ret
    .size calls_right,.-calls_right
    .section .note.GNU-stack,"",%progbits
