# /// case
# title = "Folding does not part the two halves of a GOT load"
# rules = ["reloc.code-reaches-target"]
# needs = ["icf"]
# targets = ["aarch64"]
# steps = ["ld --icf=all --ignore-data-address-equality a.o -o out"]
# refusal = "unsupported"
# upstream = ["https://github.com/llvm/llvm-project/issues/129122"]
# ///
# Each `adrp` and its `ldr` are in different sections, as an outliner may leave them. The constants are equal, so the
# loads may be folded only if the slots are too. There are enough to fill more than a page of the GOT.
#--- a.s
    .macro pair
    .text
    bl head\@
    .section .rodata.k\@,"a",%progbits
    .globl k\@
k\@:
    .xword 9
    .section .text.head\@,"ax",%progbits
head\@:
    adrp x3, :got:k\@
    mov x4, #\@
    b tail\@
    .section .text.tail\@,"ax",%progbits
tail\@:
    ldr x3, [x3, :got_lo12:k\@]
    ret
    .endm
    .text
    .globl _start
_start:
    .rept 700
    pair
    .endr
    .section .note.GNU-stack,"",%progbits
