# /// case
# title = "-r moves each addend with its section, also in the field of a compressed one"
# rules = ["reloc.written-relocations-agree"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r --compress-debug-sections=zlib a.o b.o -o out"]
# refusal = "unsupported"
# upstream = ["https://github.com/llvm/llvm-project/issues/66738"]
# ///
# The second object's references to its own sections need new addends. On i386 and Arm those are in the fields.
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
