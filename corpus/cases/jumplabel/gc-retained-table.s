# /// case
# title = "The R flag keeps a table under --gc-sections"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.dead-sites-collected",
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.program-follows-keys",
# ]
# needs = ["gc-sections", "gc-retain"]
# steps = ["ld --gc-sections main.o sites.o flip.o -o out", "run out"]
# refusal = "fail"
# ///
# SHF_GNU_RETAIN keeps every record, and through its record the function that nothing calls.
#--- main.s
# Turns key_a on, and exits with 0 if only its branches are then taken.
    .text
    .globl _start
_start:
    lea key_a(%rip), %rbx
    call enable
    mov $1, %edi
    call use_a
    sub %eax, %edi
    mov $60, %eax
    syscall
    .bss
    .balign 8
    .globl key_a, key_b
key_a:
    .zero 16
key_b:
    .zero 16
    .section .note.GNU-stack,"",%progbits
#--- sites.s
# A function that returns 1 once its key is on, and 0 before.
.macro branch name, key
    .section .text.\name,"ax",@progbits
    .globl \name
    .type \name, @function
\name:
1:  .byte 0x0f, 0x1f, 0x44, 0, 0
    xor %eax, %eax
    ret
2:  mov $1, %eax
    ret
    .size \name, . - \name
    .pushsection __jump_table,"awR",@progbits
    .balign 8
    .long 1b - ., 2b - .
    .quad \key - .
    .popsection
.endm
    branch use_a, key_a
    branch dead, key_b
    .section .note.GNU-stack,"",%progbits
#--- flip.s
# Makes each site of the key at %rbx jump to its target.
    .text
    .globl enable
    .hidden enable, __start___jump_table, __stop___jump_table
    .weak __start___jump_table, __stop___jump_table
enable:
    lea __start___jump_table(%rip), %r12
    lea __stop___jump_table(%rip), %r13
1:  cmp %r13, %r12
    jae 3f
    mov 8(%r12), %rax
    lea 8(%r12,%rax), %rax
    cmp %rax, %rbx
    jne 2f
    movslq (%r12), %r8
    add %r12, %r8
    mov %r8, %rdi
    and $-4096, %rdi
    lea 5(%r8), %rsi
    sub %rdi, %rsi
    mov $7, %edx
    mov $10, %eax           # mprotect
    syscall
    mov $2, %edi
    test %rax, %rax
    jnz 4f
    mov 4(%r12), %eax
    sub (%r12), %eax
    dec %eax
    movb $0xe9, (%r8)
    mov %eax, 1(%r8)
2:  add $16, %r12
    jmp 1b
3:  ret
4:  mov $60, %eax           # exit
    syscall
    .section .note.GNU-stack,"",%progbits
