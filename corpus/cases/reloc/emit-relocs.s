# /// case
# title = "--emit-relocs lists each relocation at its final place, with its final target"
# rules = ["reloc.written-relocations-agree", "reloc.debug-references-exact"]
# needs = ["emit-relocs"]
# targets = ["any"]
# steps = ["ld --emit-relocs a.o b.o -o out"]
# refusal = "fail"
# ///
# Kernels and post-link optimisers move code by these entries.
#--- a.s
    .text
    .globl _start
    .ascii "<CODE-A>"
_start:
    .dc.a datum + 3, text, other + 1
    .data
    .ascii "<DATA-A>"
datum:
    .long 1, 2
    .section .rodata.str1.1,"aMS",%progbits,1
    .asciz "the same in both"
text:
    .asciz "only in a"
    .section .debug_info,"",%progbits
    .ascii "<INFO-A>"
    .dc.a datum + 4
    .long .Lname
    .section .debug_str,"MS",%progbits,1
    .asciz "a name that both units have, long enough to be worth compressing, compressing, compressing"
.Lname:
    .asciz "unit a"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .text
    .globl other
    .ascii "<CODE-B>"
other:
    .dc.a datum + 3, text, _start + 1
    .data
    .ascii "<DATA-B>"
datum:
    .long 1, 2
    .section .rodata.str1.1,"aMS",%progbits,1
    .asciz "the same in both"
text:
    .asciz "only in b"
    .section .debug_info,"",%progbits
    .ascii "<INFO-B>"
    .dc.a datum + 4
    .long .Lname
    .section .debug_str,"MS",%progbits,1
    .asciz "a name that both units have, long enough to be worth compressing, compressing, compressing"
.Lname:
    .asciz "unit b"
    .section .note.GNU-stack,"",%progbits
