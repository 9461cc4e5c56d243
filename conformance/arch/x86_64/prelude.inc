# The result is in %rax.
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
.macro take_argument
    mov %rdi, %rax
.endm
.macro exit_with_result
    mov %eax, %edi
    mov $60, %eax
    syscall
.endm
.macro expect_result value
    cmp $\value, %rax
    je 970f
    exit_with 1
970:
.endm
.macro open_frame
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
.endm
.macro close_frame
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
.endm
.macro address_of name
    lea \name(%rip), %rax
.endm
.macro got_address_of name
    mov \name@GOTPCREL(%rip), %rax
.endm
.macro load_value
    mov (%rax), %eax
.endm
.macro load_pointer
    mov (%rax), %rax
.endm
.macro call_result
    call *%rax
.endm
.macro tls_local_exec name
    mov %fs:0, %rax
    lea \name@tpoff(%rax), %rax
.endm
.macro tls_initial_exec name
    mov %fs:0, %rax
    add \name@gottpoff(%rip), %rax
.endm
.macro tls_dynamic name
    .byte 0x66
    lea \name@tlsgd(%rip), %rdi
    .byte 0x66, 0x66, 0x48
    call __tls_get_addr@PLT
.endm
.macro keep_alive name
    .reloc ., R_X86_64_NONE, \name
.endm
.macro site_off target
    .byte 0x0f, 0x1f, 0x44, 0, 0
.endm
.macro site_on target
    jmp \target
.endm
# The body of a function that makes each site of the key in the result jump to its target.
.macro enable_key
    mov %rax, %r9
    lea __start___jump_table(%rip), %r10
1:  lea __stop___jump_table(%rip), %rax
    cmp %rax, %r10
    jae 3f
    mov 8(%r10), %rax
    lea 8(%r10,%rax), %rax
    cmp %rax, %r9
    jne 2f
    movslq (%r10), %r8
    add %r10, %r8
    mov %r8, %rdi
    and $-4096, %rdi
    lea 5(%r8), %rsi
    sub %rdi, %rsi
    mov $7, %edx
    mov $10, %eax           # mprotect
    syscall
    expect_result 0
    mov 4(%r10), %eax
    sub (%r10), %eax
    dec %eax
    movb $0xe9, (%r8)
    mov %eax, 1(%r8)
2:  add $16, %r10
    jmp 1b
3:  ret
.endm
