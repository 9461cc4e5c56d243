# /// case
# title = "A signal frame that SFrame cannot describe does not stop the assembler"
# rules = ["sframe.rows-match-eh-frame", "sframe.rows-decode"]
# needs = ["sframe"]
# assemble = ["--gsframe"]
# each-assembler = true
# refusal = "fail"
# ///
# SFrame cannot say that rbp is undefined. The assembler may skip the function or write it without rows, but the file
# assembles without --gsframe and should do so with it.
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
