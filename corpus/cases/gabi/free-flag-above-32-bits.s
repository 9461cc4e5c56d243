# /// case
# title = "An unknown type with flag bit 32"
# rules = ["gabi.undefined-flag-choice"]
# targets = ["x86_64", "aarch64", "s390x"]
# steps = ["patch a.o .odd:sh_flags|=0x100000000", "ld a.o -o out"]
# refusal = "observed"
# proposal = true
# ///
# A candidate that only ELF64 has room for. This shows what deployed linkers do with it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .odd,"a",%0x6abc0001
    .ascii "<ODD-BODY>"
    .section .note.GNU-stack,"",%progbits
