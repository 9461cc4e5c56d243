# /// case
# title = "Probes hold link-time addresses in a shared object"
# rules = [
#     "stapsdt.link-keeps-probes",
#     "stapsdt.no-stale-note",
#     "stapsdt.site-is-in-code",
#     "stapsdt.site-is-nop",
#     "stapsdt.base-section-present",
#     "stapsdt.base-matches-section",
#     "stapsdt.section-is-unallocated-note",
#     "stapsdt.one-note-section",
#     "stapsdt.notes-tile-section",
#     "stapsdt.notes-are-version-3",
#     "stapsdt.descriptor-is-complete",
#     "stapsdt.descriptor-ends-with-arguments",
#     "stapsdt.sites-are-distinct",
#     "stapsdt.semaphore-is-writable-counter",
# ]
# needs = ["shared"]
# targets = ["any"]
# steps = ["ld -shared main.o work.o -o out"]
# refusal = "fail"
# ///
# The sites are in functions that another object could preempt. The notes should still name this object's own code.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe start
    probe work, "", t_work_semaphore
#--- work.s
    .include "prelude.inc"
    probe_base
    .globl work
work:
    probe work, "", t_work_semaphore
    probe done, "", t_done_semaphore
    .section .probes,"aw",%progbits
    .balign 2
    .globl t_work_semaphore
    .hidden t_work_semaphore
t_work_semaphore: .2byte 0
t_done_semaphore: .2byte 0
