# /// case
# title = "-r keeps a bare header, or drops the section"
# rules = [
#     "sframe.section-not-empty", "sframe.tables-accepted", "sframe.header-valid", "sframe.areas-tile-section",
#     "sframe.rows-decode",
# ]
# needs = ["sframe", "relocatable"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld -r a.o -o mid.o"]
# refusal = "fail"
# upstream = ["https://github.com/rui314/mold/issues/1646"]
# ///
# The assembler skips the only function. If mid.o has an SFrame section, it should begin with a header.
#--- a.s
    .text
    .globl skipped
    .type skipped,%function
skipped:
    .cfi_startproc
    nop
    .cfi_escape 0x0e,16
    nop
    .cfi_endproc
    .size skipped,.-skipped
    .section .note.GNU-stack,"",%progbits
