# /// case
# title = "The id does not depend on --threads"
# rules = ["buildid.reproducible", "buildid.recomputes"]
# needs = ["build-id", "threads"]
# steps = ["ld --build-id --threads=1 main.o -o first", "ld --build-id --threads=3 main.o -o out"]
# targets = ["any"]
# refusal = "fail"
# ///
# Parallel linkers hash the output in pieces of up to 4 MiB. This one has several, and their number should not
# follow the threads.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .data
    .fill 0x120000, 4, 0x01020304
    .section .note.GNU-stack,"",%progbits
