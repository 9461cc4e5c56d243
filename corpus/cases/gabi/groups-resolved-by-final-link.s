# /// case
# title = "A final link leaves no trace of groups"
# rules = ["gabi.groups-only-in-objects"]
# targets = ["any"]
# steps = ["ld a.o -o out"]
# refusal = "fail"
# ///
# The output should have no SHT_GROUP section and no SHF_GROUP flag.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FUNC-F>"
    .section .own,"aG",%progbits,f,comdat
    .ascii "<OWN-NAME>"
    .section .info.f,"G",%progbits,f,comdat
    .ascii "<INFO-F>"
    .section .note.GNU-stack,"",%progbits
