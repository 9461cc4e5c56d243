# /// case
# title = "A library has the soname, run path and flags that its command asks for"
# rules = ["gabi.dynamic-section-as-asked"]
# needs = ["shared"]
# targets = ["any"]
# steps = ["ld -shared -soname libasked.so.1 -rpath /first -rpath /second --enable-new-dtags -z now -z nodelete a.o -o out"]
# refusal = "fail"
# ///
#--- a.s
    .include "prelude.inc"
    constant_function answer, 11
