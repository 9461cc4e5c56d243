# /// case
# title = "-r writes well-formed groups"
# rules = [
#   "gabi.group-precedes-members",
#   "gabi.group-well-formed",
#   "gabi.group-members-flagged",
#   "gabi.group-not-linked-from-outside",
#   "gabi.partial-link-keeps-groups",
# ]
# needs = ["relocatable"]
# targets = ["any"]
# steps = ["ld -r a.o -o out"]
# refusal = "fail"
# ///
# The group should come before its two members, .text.f and its relocations, and both should have SHF_GROUP.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a f
    .section .text.f,"axG",%progbits,f,comdat
    .weak f
f:
    .ascii "<FUNC-F>"
    .dc.a _start
    .section .note.GNU-stack,"",%progbits
