# /// case
# title = "An object's table does not refer into a COMDAT group"
# rules = ["sframe.no-reference-into-group"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64", "aarch64_be", "s390x"]
# assemble = ["--gsframe"]
# each-assembler = true
# upstream = ["https://sourceware.org/bugzilla/show_bug.cgi?id=33370"]
# ///
# The gABI allows no reference from outside a group to a local symbol in it, but .sframe is in no group.
#--- a.s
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
