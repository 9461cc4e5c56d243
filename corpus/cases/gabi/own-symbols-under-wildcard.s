# /// case
# title = "The linker's own symbols are exported at most once when a library has them too"
# rules = ["gabi.exports-as-declared"]
# needs = ["shared"]
# steps = [
#     "ld -shared -soname lib.so --version-script=lib.map lib.o -o lib.so",
#     "ld -shared --version-script=out.map a.o lib.so -o out",
# ]
# refusal = "fail"
# ///
# Some linkers export `_end` and its like from every library.
#--- a.s
    .data
    .dc.a value
#--- lib.s
    .data
    .globl value
    .type value,%object
value:
    .ascii "<VALUE>."
#--- lib.map
V1 { };
#--- out.map
V1 { global: *; };
