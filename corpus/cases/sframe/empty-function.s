# /// case
# title = "A function of no bytes gets no FDE"
# rules = ["sframe.functions-distinct"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# ///
# nothing shares its address with _start, so an FDE for it could hide that of _start from a binary search.
#--- a.s
    .text
nothing:
    .cfi_startproc
    .cfi_endproc
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    ret
    .cfi_endproc
    .size _start,.-_start
