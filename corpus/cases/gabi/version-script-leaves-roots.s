# /// case
# title = "What a version script leaves exported survives collection, as do -init and -fini"
# rules = ["gabi.needed-section-survives"]
# needs = ["gc-sections", "shared"]
# targets = ["any"]
# steps = ["ld -shared --gc-sections --version-script=versions -init starts -fini ends a.o -o out"]
# refusal = "fail"
# ///
# The script hides all but `api_*`.
#--- a.s
    .section .text.api_open,"ax",%progbits
    .globl api_open
api_open:
    .ascii "<API-OPEN>"
    .section .text.internal,"ax",%progbits
    .globl internal
internal:
    .ascii "<INTERNAL>"
    .section .text.starts,"ax",%progbits
    .globl starts
starts:
    .ascii "<STARTS>"
    .section .text.ends,"ax",%progbits
    .globl ends
ends:
    .ascii "<ENDS>"
    .section .note.GNU-stack,"",%progbits
#--- versions
V1 { global: api_*; local: *; };
