# /// case
# title = "A bare --build-id gives one well-formed, loaded id"
# rules = [
#     "buildid.style-honoured",
#     "buildid.notes-parse",
#     "buildid.note-well-formed",
#     "buildid.single-id",
#     "buildid.not-placeholder",
#     "buildid.length-usable",
#     "buildid.note-in-note-section",
#     "buildid.note-is-loaded",
#     "buildid.segment-covers-note",
#     "buildid.note-segments-disjoint",
#     "buildid.note-in-first-page",
#     "buildid.recomputes",
# ]
# needs = ["build-id"]
# steps = ["ld --build-id main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# The id should be loaded, covered by a PT_NOTE in the first page, and be the hash of the output.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .data
    .ascii "<DATA>.."
    .section .note.GNU-stack,"",%progbits
