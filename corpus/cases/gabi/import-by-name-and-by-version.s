# /// case
# title = "References by plain name and by the default version are one import"
# rules = ["gabi.imports-as-declared"]
# needs = ["shared"]
# steps = ["ld -shared -soname lib.so --version-script=lib.map lib.o -o lib.so", "ld -shared a.o b.o lib.so -o out"]
# refusal = "fail"
# ///
# Both bind to the same definition.
#--- a.s
    .data
    .dc.a value
#--- b.s
    .symver pinned,value@V1
    .data
    .dc.a pinned
#--- lib.s
    .data
    .globl value_1
    .type value_1,%object
value_1:
    .ascii "<VALUE>."
    .symver value_1,value@@V1
#--- lib.map
V1 { };
