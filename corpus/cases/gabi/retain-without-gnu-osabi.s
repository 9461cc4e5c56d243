# /// case
# title = "SHF_GNU_RETAIN in an object whose OS ABI is 0"
# rules = ["gabi.collection-choice"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["patch a.o osabi=0", "ld --gc-sections a.o -o out"]
# refusal = "fail"
# ///
# The bit then has no meaning, and a linker may honour or ignore it.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .stamp,"aR",%progbits
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
