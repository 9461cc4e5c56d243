# /// case
# title = "A retained section survives beside an unretained one of its name"
# rules = ["gabi.retained-section-survives"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <KEEP-ME> should stay, also when -r meets the plain .stamp first.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .stamp,"a",%progbits
    .ascii "<PLAIN>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .stamp,"aR",%progbits
    .ascii "<KEEP-ME>"
    .section .note.GNU-stack,"",%progbits
