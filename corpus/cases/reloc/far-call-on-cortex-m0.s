# /// case
# title = "A thunk for Armv6-M uses only that architecture's instructions"
# rules = ["reloc.code-reaches-target"]
# targets = ["arm"]
# steps = ["ld -T a.ld a.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/llvm/llvm-project/pull/118111"]
# ///
# The callee is just out of the call's reach. A `b.w` in a thunk could reach it, but Armv6-M has none.
#--- a.s
    .arch armv6-m
    .syntax unified
    .thumb
    .section .text.near,"ax",%progbits
    .globl _start
    .type _start,%function
_start:
    bl far
    .space 0x1000
    .section .text.far,"ax",%progbits
    .globl far
    .type far,%function
far:
    bx lr
#--- a.ld
SECTIONS {
  .near 0x100000 : { *(.text.near) }
  .far 0x1100100 : { *(.text.far) }
}
