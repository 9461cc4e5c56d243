# /// case
# title = "--gc-sections and --emit-relocs can be used together"
# rules = ["gabi.needed-section-survives"]
# needs = ["gc-sections", "emit-relocs"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --gc-sections --emit-relocs a.o -o out"]
# refusal = "fail"
# ///
# The dead section has a relocation, which should go with it. <ENTRY> and <LIVE> should stay.
#--- a.s
    .text
    .globl _start
_start:
    .ascii "<ENTRY>."
    .dc.a live
    .section .data.live,"aw",%progbits
live:
    .ascii "<LIVE>.."
    .section .data.dead,"aw",%progbits
    .ascii "<DEAD>.."
    .dc.a live
    .section .note.GNU-stack,"",%progbits
