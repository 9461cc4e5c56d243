# /// case
# title = "A companion note in its own section keeps pointing at its combo"
# rules = ["stapsdt.flag-tells-the-truth", "stapsdt.link-keeps-probes", "stapsdt.notes-are-version-3"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# proposal = true
# ///
# Of the proposed flags, only this one harms no tracer. The linker should relocate it like the probe's own note.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
990: .byte 0x90, 0x66,0x2e,0x0f,0x1f,0x84,0,0,0,0,0
    probe_note fast
    ret
    .section .note.stapsdt.flags,"",%note
    .balign 4
    .4byte 8, 2f-1f, 4
    .asciz "stapsdt"
1:  .dc.a _start+1, _.stapsdt.base, 0
    .asciz "t", "fast", ""
2:  .balign 4
