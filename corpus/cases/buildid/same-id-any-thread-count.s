# /// case
# title = "The id does not depend on --thread-count"
# rules = ["buildid.reproducible", "buildid.recomputes"]
# needs = ["build-id", "thread-count"]
# steps = [
#     "ld --build-id --threads --thread-count=1 main.o -o first",
#     "ld --build-id --threads --thread-count=3 main.o -o out",
# ]
# targets = ["any"]
# refusal = "fail"
# ///
# The same claim as same-id-any-threads, for linkers that spell the option as gold does.
#--- main.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .data
    .fill 0x120000, 4, 0x01020304
    .section .note.GNU-stack,"",%progbits
