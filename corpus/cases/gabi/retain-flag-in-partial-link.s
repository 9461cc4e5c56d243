# /// case
# title = "-r passes SHF_GNU_RETAIN on"
# rules = ["gabi.retained-section-survives"]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o b.o -o out"]
# refusal = "fail"
# ///
# .stamp should still have the flag, in an object whose OS ABI is GNU.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .stamp,"aR",%progbits
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
