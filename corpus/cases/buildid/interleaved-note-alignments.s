# /// case
# title = "Notes of alternating alignment do not hide the id"
# rules = ["buildid.readers-agree", "buildid.note-segments-disjoint", "buildid.notes-parse"]
# needs = ["build-id"]
# steps = ["ld --build-id main.o property.o note4.o note8.o -o out"]
# targets = ["x86_64"]
# refusal = "fail"
# ///
# The first two notes are what glibc's start files bring. Each alignment should get its own PT_NOTE, without
# overlap.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
#--- property.s
    .section .note.gnu.property,"a",%note
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0008002, 4, 1, 0    /* GNU_PROPERTY_X86_ISA_1_NEEDED: the baseline */
    .section .note.GNU-stack,"",%progbits
#--- note4.s
    .section .note.tag,"a",%note
    .balign 4
    .long 4, 4, 1
    .asciz "Tag"
    .long 7
    .section .note.GNU-stack,"",%progbits
#--- note8.s
    .section .note.aaa,"a",%note
    .balign 8
    .long 4, 4, 1
    .asciz "Own"
    .long 7
    .balign 8
    .section .note.GNU-stack,"",%progbits
