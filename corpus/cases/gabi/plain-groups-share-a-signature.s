# /// case
# title = "Groups without GRP_COMDAT are not deduplicated"
# rules = ["gabi.plain-groups-all-kept"]
# targets = ["any"]
# steps = ["ld a.o b.o -o out"]
# refusal = "fail"
# partial-link = true
# ///
# Both groups are called bundle, and both should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .plain,"aG",%progbits,bundle
    .ascii "<PLAIN-A>"
    .section .note.GNU-stack,"",%progbits
#--- b.s
    .section .plain,"aG",%progbits,bundle
    .ascii "<PLAIN-B>"
    .section .note.GNU-stack,"",%progbits
