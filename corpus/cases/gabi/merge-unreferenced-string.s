# /// case
# title = "Garbage collection of an unused string in a live section"
# rules = ["gabi.collection-choice", "gabi.merged-references-resolve"]
# needs = ["gc-sections"]
# targets = ["any"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# partial-link = true
# upstream = ["https://sourceware.org/bugzilla/show_bug.cgi?id=26622"]
# ///
# Only the second string is referenced. Dropping <UNUSED> is a saving that no rule demands.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a .Lused
    .section .rodata.str1.1,"aMS",%progbits,1
    .asciz "<UNUSED>"
.Lused:
    .asciz "used"
    .section .note.GNU-stack,"",%progbits
