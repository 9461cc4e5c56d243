# /// case
# title = "A GOT load that a branch also comes to keeps its meaning"
# rules = ["reloc.rewrites-keep-meaning", "reloc.code-reaches-target"]
# targets = ["aarch64"]
# steps = ["ld a.o -o out"]
# ///
# The first adrp comes to the last ldr with the page of the GOT, so that ldr may not become an add.
#--- a.s
    .globl _start, total
_start:
    adrp x3, :got:total
    ldr x4, [x3, :got_lo12:total]
    b 1f
    adrp x3, :got:total
1:  ldr x3, [x3, :got_lo12:total]
    ret
    .bss
    .zero 0x200000
total:
    .zero 8
