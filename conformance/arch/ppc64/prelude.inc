# The result is in r3.
.macro call_to name
    bl \name
.endm
.macro jump_to name
    b \name
.endm
.macro return
    blr
.endm
.macro set_result value
    li 3, \value
.endm
.macro exit_with_result
    li 0, 1
    sc
.endm
    .abiversion 2
