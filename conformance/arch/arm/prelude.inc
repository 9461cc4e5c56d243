# The result is in r0.
.macro call_to name
    bl \name
.endm
.macro jump_to name
    b \name
.endm
.macro return
    bx lr
.endm
.macro set_result value
    mov r0, #\value
.endm
.macro exit_with_result
    mov r7, #1
    svc #0
.endm
.macro jump_fields key, target
    .long 980b, \target, \key
.endm
    .arch armv7-a
