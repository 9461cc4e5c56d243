# /// case
# title = "A library that only gives a personality routine is still needed after -r and collection"
# rules = ["ehframe.personality-and-lsda-kept"]
# needs = ["relocatable", "shared", "gc-sections"]
# steps = [
#     "ld -shared -soname lib.so lib.o -o lib.so",
#     "ld -r a.o -o mid.o",
#     "ld --gc-sections --as-needed -dynamic-linker /lib/ld.so mid.o lib.so -o out",
# ]
# refusal = "fail"
# ///
# Code that is not position-independent has the address of the routine in its CIE.
#--- a.s
    .include "prelude.inc"
    .text
    .balign 4
    .globl _start
    .type _start,%function
_start:
    .cfi_startproc
    .cfi_personality 0x3, personality
    .cfi_lsda 0x3, .Ltable
    open_frame
    exit_with 0
    .cfi_endproc
    .size _start,.-_start
    .section .gcc_except_table,"a",%progbits
.Ltable:
    .ascii "handlers"
#--- lib.s
    .include "prelude.inc"
    constant_function personality, 1
