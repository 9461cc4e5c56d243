# Times SITES tracepoints, as flag tests and as jump labels, REPEATS times. The benchmark defines both.
# Writes 64-bit words to the file "samples": the clock, a row for each repeat, and the clock again.

LINE = 64                               # each flag has a cache line, as in a struct tracepoint
PASSES = (20000 + SITES - 1) / SITES    # for a warm sample
.if SITES < 500
    SINGLY = SITES
.else
    SINGLY = 500
.endif

# A tracepoint's body is out of line, and counts its hits in %r15.
.macro body
    .subsection 1
2:  inc %r15
    jmp 3f
    .subsection 0
3:  inc %rax
.endm

    .section .text.sites,"ax",@progbits
    .balign 4096
sites_start:
bare:
.rept SITES
    inc %rax
.endr
    ret
    .balign LINE
flag_tests:
n = 0
.rept SITES
    # Scattered, or the prefetcher would hide the misses.
    cmpl $0, flags + LINE * (((n * n * 20 + n) * 7919) % SITES)(%rip)
    jne 2f
    body
    n = n + 1
.endr
    ret
    .balign LINE
jump_labels:
.rept SITES
1:  .byte 0x0f, 0x1f, 0x44, 0, 0
    body
    .pushsection __jump_table,"aw",@progbits
    .balign 8
    .long 1b - ., 2b - .
    .quad flags - .
    .popsection
.endr
    ret
    .subsection 2
    .balign 4096
sites_end:

.macro read_ticks
    lfence
    rdtsc
    lfence
    shl $32, %rdx
    or %rdx, %rax
.endm
.macro put value
    mov \value, (%r14)
    add $8, %r14
.endm
.macro timed action:vararg
    read_ticks
    mov %rax, %r13
    \action
    read_ticks
    sub %r13, %rax
    put %rax
.endm
.macro warm_and_cold function
    lea \function(%rip), %rbx
    call passes
    timed call passes
    call evict
    timed call *%rbx
.endm
.macro clock
    mov $228, %eax                      # clock_gettime
    mov $1, %edi
    mov %r14, %rsi
    syscall
    add $16, %r14
    read_ticks
    put %rax
.endm
.macro protect protection
    mov $\protection, %edx
    mov $10, %eax                       # mprotect
    syscall
    test %rax, %rax
    jnz failed
.endm

    .text
    .globl _start
_start:
    lea samples(%rip), %r14
    xor %ebp, %ebp
    call set_flags
    clock
    movl $REPEATS, left(%rip)
repeat:
    xor %r15d, %r15d
    warm_and_cold bare
    warm_and_cold flag_tests
    warm_and_cold jump_labels
    put %r15
    mov $1, %ebp
    timed call set_flags
    timed call patch_all
    warm_and_cold flag_tests
    warm_and_cold jump_labels
    put %r15
    xor %ebp, %ebp
    timed call patch_singly
    call patch_all
    call set_flags
    decl left(%rip)
    jnz repeat
    clock
    mov $85, %eax                       # creat
    lea name(%rip), %rdi
    mov $0644, %esi
    syscall
    mov %eax, %edi
    lea samples(%rip), %rsi
    mov %r14, %rdx
    sub %rsi, %rdx
    mov $1, %eax                        # write
    syscall
    xor %edi, %edi
exit:
    mov $60, %eax
    syscall
failed:
    mov $1, %edi
    jmp exit

passes:
    mov $PASSES, %r12d
1:  call *%rbx
    dec %r12d
    jnz 1b
    ret

evict:
    lea flags(%rip), %rdi
    mov $SITES, %ecx
1:  clflush (%rdi)
    add $LINE, %rdi
    loop 1b
    mfence
    ret

# %ebp is the new state, here and below.
set_flags:
    lea flags(%rip), %rdi
    mov $SITES, %ecx
1:  mov %ebp, (%rdi)
    add $LINE, %rdi
    dec %ecx
    jnz 1b
    ret

patch_all:
    lea sites_start(%rip), %rdi
    lea sites_end(%rip), %rsi
    sub %rdi, %rsi
    protect 7
    lea __start___jump_table(%rip), %r9
    mov $SITES, %r12d
1:  call patch
    dec %r12d
    jnz 1b
    protect 5
    ret

patch_singly:
    lea __start___jump_table(%rip), %r9
    mov $SINGLY, %r12d
1:  movslq (%r9), %rdi
    add %r9, %rdi
    lea 5(%rdi), %rsi
    and $-4096, %rdi
    sub %rdi, %rsi
    protect 7
    call patch
    protect 5
    dec %r12d
    jnz 1b
    ret

# Writes the site of the record at %r9, and steps to the next.
patch:
    movslq (%r9), %r8
    mov $0x0f, %cl
    mov $0x441f, %eax
    test %ebp, %ebp
    jz 1f
    mov $0xe9, %cl
    mov 4(%r9), %eax
    sub %r8d, %eax
    dec %eax
1:  mov %cl, (%r9,%r8)
    mov %eax, 1(%r9,%r8)
    add $16, %r9
    ret

    .section .rodata
name:
    .asciz "samples"
    .bss
    .balign 4096
flags:
    .zero LINE * SITES
samples:
    .zero 8 * (6 + 15 * REPEATS)
left:
    .zero 4
    .section .note.GNU-stack,"",@progbits
