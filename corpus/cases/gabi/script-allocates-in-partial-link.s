# /// case
# title = "FORCE_COMMON_ALLOCATION and FORCE_GROUP_ALLOCATION act under -r"
# rules = ["gabi.script-places-inputs"]
# needs = ["script", "relocatable"]
# steps = ["ld -r a.o -T script.ld -o out"]
# refusal = "unsupported"
# ///
# The output has neither a common symbol nor a group.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .comm pool, 16, 8
    .section .one,"aG",%progbits,one,comdat
    .ascii "<MEMBER>"
#--- script.ld
FORCE_COMMON_ALLOCATION
FORCE_GROUP_ALLOCATION
SECTIONS { .text : { *(.text) *(.one) } .bss : { *(COMMON) } }
