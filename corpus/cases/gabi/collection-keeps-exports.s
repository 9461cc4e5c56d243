# /// case
# title = "Garbage collection keeps what a shared object exports"
# rules = ["gabi.needed-section-survives"]
# needs = ["shared", "gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections -shared a.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# <EXPORTED> has a global symbol of default visibility, and should stay.
#--- a.s
    .section .data.api,"aw",%progbits
    .globl api
api:
    .ascii "<EXPORTED>"
    .section .data.dead,"aw",%progbits
    .ascii "<DEAD>"
    .section .note.GNU-stack,"",%progbits
