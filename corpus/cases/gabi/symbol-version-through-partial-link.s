# /// case
# title = "A definition keeps its version through -r"
# rules = ["gabi.exports-as-declared"]
# needs = ["relocatable", "shared"]
# steps = ["ld -r a.o -o mid.o", "ld -shared --version-script=out.map mid.o -o out"]
# refusal = "fail"
# ///
# In an object the version is part of the name.
#--- a.s
    .data
    .globl value_1
    .type value_1,%object
value_1:
    .ascii "<VALUE>."
    .symver value_1,value@@V1
#--- out.map
V1 { };
