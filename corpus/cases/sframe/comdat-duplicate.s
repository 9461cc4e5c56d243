# /// case
# title = "A COMDAT function in two objects keeps one FDE"
# rules = [
#     "sframe.comdat-duplicates-link", "sframe.link-keeps-functions", "sframe.tables-accepted",
#     "sframe.single-table", "sframe.header-valid", "sframe.areas-tile-section", "sframe.rows-decode",
#     "sframe.section-not-empty", "sframe.function-addresses-right", "sframe.functions-distinct",
#     "sframe.rows-match-eh-frame", "sframe.segment-locates-table", "sframe.functions-sorted",
# ]
# needs = ["sframe", "comdat"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# upstream = [
#     "https://sourceware.org/bugzilla/show_bug.cgi?id=33370", "https://github.com/rust-lang/rust/issues/155704",
# ]
# ///
# Both objects describe inline. The link should succeed, with one FDE for the copy that stays.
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
