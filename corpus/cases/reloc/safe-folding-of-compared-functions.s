# /// case
# title = "--icf=safe keeps apart two equal functions whose addresses are taken"
# rules = ["reloc.safe-folding-keeps-addresses"]
# needs = ["icf"]
# targets = ["any"]
# steps = ["ld --icf=safe a.o -o out"]
# refusal = "fail"
# ///
# A table points at both. The object has no .llvm_addrsig, so the linker must read the relocations or fold nothing.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    .ascii "<ENTRY>."
    .size _start,.-_start
    .section .text.left,"ax",%progbits
    .globl left
    .type left,%function
left:
    .ascii "equal in both..."
    .size left,.-left
    .section .text.right,"ax",%progbits
    .globl right
    .type right,%function
right:
    .ascii "equal in both..."
    .size right,.-right
    .data
table:
    .dc.a left, right
    .section .note.GNU-stack,"",%progbits
