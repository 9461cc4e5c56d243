# /// case
# title = "DT_HASH has words of the size that the machine's loader reads"
# rules = ["gabi.hash-finds-every-symbol", "elf.contents-readable"]
# needs = ["shared"]
# targets = ["x86_64", "s390x"]
# steps = ["ld -shared --hash-style=sysv a.o -o out"]
# refusal = "fail"
# ///
# On s390x they have 8 bytes, unlike on nearly every other machine.
#--- a.s
    .data
    .globl value
value:
    .ascii "<VALUE>."
