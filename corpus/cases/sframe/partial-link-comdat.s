# /// case
# title = "-r drops the FDE of a duplicate COMDAT function"
# rules = [
#     "sframe.starts-relocated", "sframe.comdat-duplicates-link", "sframe.link-keeps-functions",
#     "sframe.tables-accepted", "sframe.single-table", "sframe.header-valid", "sframe.areas-tile-section",
#     "sframe.rows-decode", "sframe.section-not-empty", "sframe.function-addresses-right",
#     "sframe.functions-distinct", "sframe.rows-match-eh-frame",
# ]
# needs = ["sframe", "relocatable", "comdat"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld -r a.o b.o -o mid.o"]
# refusal = "fail"
# ///
# mid.o should describe inline once, and every FDE in it should have a relocation.
#--- a.s
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 16
    nop
    .cfi_endproc
    .size _start,.-_start
    .dc.a inline
    .section .text.inline,"axG",%progbits,inline,comdat
    .weak inline
    .type inline,%function
inline:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 64
    nop
    .cfi_endproc
    .size inline,.-inline
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .text.inline,"axG",%progbits,inline,comdat
    .weak inline
    .type inline,%function
inline:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 64
    nop
    .cfi_endproc
    .size inline,.-inline
    .section .text.other,"ax",%progbits
    .globl other
    .type other,%function
other:
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 32
    nop
    .cfi_endproc
    .size other,.-other
    .section .note.GNU-stack,"",%progbits
