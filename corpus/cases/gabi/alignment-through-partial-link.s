# /// case
# title = "A section stays aligned when -r puts it behind code that the final link shrinks"
# rules = ["gabi.input-alignment-honoured"]
# needs = ["relocatable"]
# targets = ["riscv64", "riscv32"]
# steps = ["ld -r a.o b.o -o mid.o", "ld mid.o -o out"]
# refusal = "fail"
# upstream = ["https://github.com/llvm/llvm-project/pull/151639"]
# ///
# b.o is built without relaxation, so only its section header asks for the alignment.
#--- a.s
    .text
    .globl _start
_start:
    call aligned
    call aligned
    call aligned
#--- b.s
    .option norelax
    .text
    .balign 16
    .globl aligned
    .type aligned,%function
aligned:
    li a0, 7
    ret
    .size aligned,.-aligned
