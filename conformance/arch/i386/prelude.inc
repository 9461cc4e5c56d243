# The result is in %eax.
.macro call_to name
    call \name
.endm
.macro jump_to name
    jmp \name
.endm
.macro return
    ret
.endm
.macro set_result value
    mov $\value, %eax
.endm
.macro exit_with_result
    mov %eax, %ebx
    mov $1, %eax
    int $0x80
.endm
.macro site_off target
    .byte 0x3e, 0x8d, 0x74, 0x26, 0
.endm
.macro site_on target
    jmp \target
.endm
