# /// case
# title = "A shared object has its id in the first page"
# rules = [
#     "buildid.style-honoured",
#     "buildid.note-in-note-section",
#     "buildid.note-is-loaded",
#     "buildid.segment-covers-note",
#     "buildid.note-segments-disjoint",
#     "buildid.note-in-first-page",
#     "buildid.recomputes",
# ]
# needs = ["build-id", "shared"]
# steps = ["ld -shared --build-id main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Dynamic tables compete with the note for the first page; the note should still be there.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .section .note.GNU-stack,"",%progbits
