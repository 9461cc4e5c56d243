# /// case
# title = "Under --emit-relocs, a relocation still has its target when local symbols are discarded"
# rules = ["reloc.written-relocations-agree"]
# targets = ["x86_64", "riscv64"]
# steps = ["ld --emit-relocs --discard-all a.o -o out"]
# refusal = "fail"
# ///
# Assemblers keep a temporary label for a place in a mergeable section.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .long .Lconstant-.
    .dc.a .Lconstant+4
    .section .rodata.cst16,"aM",%progbits,16
.Lconstant:
    .long 1,2,3,4
