# /// case
# title = "A relocation section may come before the section that it applies to"
# rules = ["reloc.written-relocations-agree"]
# needs = ["relocatable", "script"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["patch a.o sections=reversed", "ld -r -T script.ld a.o -o out"]
# upstream = ["https://github.com/llvm/llvm-project/issues/156417"]
# refusal = "fail"
# ///
# The script leaves .text and its relocations as orphans.
#--- a.s
    .include "prelude.inc"
    .globl _start
_start:
    call_to elsewhere
    .data
    .long 1
#--- script.ld
SECTIONS { .data : { *(.data) } }
