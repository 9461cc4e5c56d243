# /// case
# title = "A module's records survive its partial link"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.fields-relocated",
#     "jumplabel.site-encoding",
#     "jumplabel.objtool-bit",
#     "jumplabel.patch-round-trip",
# ]
# needs = ["relocatable"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld -r main.o info.o -o out"]
# refusal = "fail"
# ///
# A module is the output of -r. Its three sites use a key of the kernel, so the key field stays a relocation against
# an undefined symbol.
#--- main.s
.macro site key, bytes:vararg
1:  .byte \bytes
    .pushsection __jump_table,"aw",@progbits
    .balign 8
    .long 1b - ., 2f - .
    .quad \key - .
    .popsection
.endm
    .text
    .globl probe
    .type probe, @function
probe:
    site tracing+2, 0x66, 0x90
    site tracing+2, 0x0f, 0x1f, 0x44, 0, 0
    site tracing+2, 0x0f, 0x1f, 0x44, 0, 0
    ret
2:  ret
    .size probe, . - probe
    .section .note.GNU-stack,"",%progbits
#--- info.s
    .section .modinfo,"a",%progbits
    .asciz "vermagic=6.1.0 SMP"
    .section .note.GNU-stack,"",%progbits
#--- main.s aarch64 riscv64
    .include "prelude.inc"
    function probe_device
    .rept 3
    jump_site site_off, tracing, 2f
    .endr
    return
2:  return
    end_function probe_device
