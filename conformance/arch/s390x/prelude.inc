# The result is in %r2.
.macro call_to name
    brasl %r14, \name
.endm
.macro jump_to name
    jg \name
.endm
.macro return
    br %r14
.endm
.macro set_result value
    lghi %r2, \value
.endm
.macro exit_with_result
    svc 1
.endm
.macro site_off target
    brcl 0, \target
.endm
.macro site_on target
    brcl 15, \target
.endm
