# /// case
# title = "A kernel's linker script carries the table into .rodata"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.table-well-formed",
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.site-encoding",
#     "jumplabel.one-key-per-site",
#     "jumplabel.sites-disjoint",
#     "jumplabel.jump-goes-to-target",
#     "jumplabel.instruction-boundaries",
#     "jumplabel.target-in-reach",
#     "jumplabel.target-in-same-function",
#     "jumplabel.same-unwind-state",
#     "jumplabel.key-well-formed",
#     "jumplabel.initial-state",
#     "jumplabel.patch-round-trip",
#     "jumplabel.objtool-bit",
#     "jumplabel.clear-of-other-patches",
# ]
# needs = ["script"]
# steps = ["ld -T vmlinux.lds main.o -o out"]
# refusal = "fail"
# ///
# As in vmlinux, the table loses its section and is known only by two symbols. Bit 1 marks the NOPs that objtool
# wrote.
#--- main.s
.macro site key, target, bytes:vararg
1:  .byte \bytes
    .pushsection __jump_table,"aw",@progbits
    .balign 8
    .long 1b - ., \target - .
    .quad \key - .
    .popsection
.endm
    .text
    .globl _start
    .type _start, @function
_start:
    .cfi_startproc
    push %rbx
    .cfi_adjust_cfa_offset 8
    site tracing+2, 3f, 0x66, 0x90
    site tracing+2, 3f, 0x0f, 0x1f, 0x44, 0, 0
    site tracing+1, 3f, 0xeb, 3f-2f
2:  .byte 0x0f, 0x1f, 0x44, 0, 0    # an alternative, and no site
    movabs $0x9066906690669066, %rax
3:  pop %rbx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size _start, . - _start
    .fill 200, 1, 0xcc
    .section .init.text,"ax",@progbits
    .type start_kernel, @function
start_kernel:
    site tracing+2, 4f, 0x0f, 0x1f, 0x44, 0, 0
    nop
4:  ret
    .size start_kernel, . - start_kernel
    .section .altinstructions,"a",@progbits
    .long 2b - ., 2b - ., 0
    .byte 5, 0
    .section __param,"a",@progbits
    .quad 0
    .data
    .balign 8
    .globl tracing, enabled_by_default
tracing:
    .quad 0, 0
enabled_by_default:
    .quad 1, 1
    .section .note.GNU-stack,"",%progbits
#--- vmlinux.lds
SECTIONS {
    . = 0x1000000;
    .text : { *(.text) }
    .init.text : { *(.init.text) }
    . = ALIGN(4096);
    .altinstructions : { *(.altinstructions) }
    __param : { *(__param) }
    .eh_frame : { *(.eh_frame) }
    . = ALIGN(4096);
    .rodata : { __start___jump_table = .; *(__jump_table) __stop___jump_table = .; }
    .data : { *(.data) }
}
