# /// case
# title = "SHF_MERGE on writable data"
# rules = ["gabi.merge-choice"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "observed"
# ///
# Merging would make two variables one. A linker may leave them apart, or refuse.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .wdata,"awM",%progbits,8
.La:
    .ascii "<SHARED>"
    .section .data,"aw",%progbits
    .ascii "<SLOT-A>"
    .dc.a .La
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .wdata,"awM",%progbits,8
.Lb:
    .ascii "<SHARED>"
    .section .data,"aw",%progbits
    .ascii "<SLOT-B>"
    .dc.a .Lb
    .section .note.GNU-stack,"",%progbits
