# /// case
# title = "A collected function's entry does not end its unit's range list"
# rules = ["reloc.tombstone-ends-no-list", "reloc.debug-references-exact"]
# needs = ["gc-sections"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# ///
# The first entry is for `dead`, and the live `_start` follows it.
#--- a.s
    .section .text.dead,"ax",%progbits
    .type dead,%function
dead:
    nop
.Ldead:
    ud2
.Ldead_end:
    .size dead,.-dead
    .section .text._start,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    nop
.Llive:
    ret
.Llive_end:
    .size _start,.-_start
    .section .debug_ranges,"",%progbits
    .quad .Ldead, .Ldead_end
    .quad .Llive, .Llive_end
    .quad 0, 0
    .section .note.GNU-stack,"",%progbits
