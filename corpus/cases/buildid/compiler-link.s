# /// case
# title = "Every reader finds the id after an ordinary compiler link"
# rules = [
#     "buildid.readers-agree",
#     "buildid.note-in-note-section",
#     "buildid.note-is-loaded",
#     "buildid.segment-covers-note",
#     "buildid.note-segments-disjoint",
#     "buildid.note-in-first-page",
#     "buildid.notes-parse",
#     "buildid.single-id",
#     "buildid.recomputes",
# ]
# needs = ["build-id"]
# steps = ["cc -c main.c -o main.o", "cc-ld main.o -Wl,--build-id -o out"]
# refusal = "not-checked"
# ///
# Where the start files bring an 8-aligned .note.gnu.property, the 4-aligned id should get a PT_NOTE of its own.
#--- main.c
int main(void) { return 0; }
