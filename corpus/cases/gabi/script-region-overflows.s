# /// case
# title = "A link fails if a section does not fit its region"
# rules = ["gabi.script-conditions-enforced"]
# needs = ["script-regions"]
# steps = [{ refuse = "ld a.o -T small.ld -o out", twin = "ld a.o -T large.ld -o twin" }]
# refusal = "unsupported"
# ///
# The twin has room for the code.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
#--- small.ld
MEMORY { rom : ORIGIN = 0x400000, LENGTH = 4 }
SECTIONS { .text : { *(.text) } > rom }
#--- large.ld
MEMORY { rom : ORIGIN = 0x400000, LENGTH = 64K }
SECTIONS { .text : { *(.text) } > rom }
