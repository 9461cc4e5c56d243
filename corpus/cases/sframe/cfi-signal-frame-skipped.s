# /// case
# title = "A signal frame that SFrame cannot describe does not stop the assembler"
# rules = ["sframe.rows-match-eh-frame", "sframe.rows-decode"]
# needs = ["sframe"]
# targets = ["x86_64", "aarch64"]
# assemble = ["--gsframe"]
# each-assembler = true
# refusal = "fail"
# ///
# SFrame cannot say that rbp is undefined. The assembler may skip the function or write it without rows, but the file
# assembles without --gsframe and should do so with it.
# The AArch64 source does the like with sp, x29 and x30.
#--- a.s
    .text
plain:
    .cfi_startproc
    ret
    .cfi_endproc
handler:
    .cfi_startproc
    .cfi_signal_frame
    xor %ebp,%ebp
    .cfi_undefined %rbp
    ret
    .cfi_endproc
#--- a.s aarch64
    .text
plain:
    .cfi_startproc
    ret
    .cfi_endproc
handler:
    .cfi_startproc
    .cfi_signal_frame
    mov x29,0
    .cfi_undefined x29
    ret
    .cfi_endproc
