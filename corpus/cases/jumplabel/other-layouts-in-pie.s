# /// case
# title = "Absolute and static-keys tables survive the link of a PIE"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.no-dynamic-relocation",
#     "jumplabel.patch-round-trip",
# ]
# needs = ["pie"]
# steps = ["ld -pie main.o -o out"]
# refusal = "fail"
# ///
# The kernel's first layout holds addresses, which need dynamic relocations. Rust's static-keys holds three 64-bit
# distances, after a record of zeros.
#--- main.s
    .text
    .globl _start
    .type _start, @function
_start:
1:  .byte 0x0f, 0x1f, 0x44, 0, 0
2:  .byte 0x0f, 0x1f, 0x44, 0, 0
    ret
3:  ret
    .size _start, . - _start
    .section __jump_table,"aw",@progbits
    .balign 8
    .quad 1b, 3b, old_key
    .section __static_keys,"awR",@progbits
    .balign 8
    .quad 0, 0, 0
    .quad 2b - ., 3b - ., rust_key - .
    .bss
    .balign 8
old_key:
    .zero 16
rust_key:
    .zero 16
    .section .note.GNU-stack,"",%progbits
