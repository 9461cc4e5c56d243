# /// case
# title = "A retained .data survives a partial link"
# rules = ["gabi.retained-section-survives"]
# needs = ["gc-sections", "relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o mid.o", "ld --gc-sections mid.o -o out"]
# refusal = "fail"
# ///
# -r joins it with the plain, empty .data that every object has. The result should still keep <KEEP-ME>.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .data,"awR",%progbits,unique,1
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
