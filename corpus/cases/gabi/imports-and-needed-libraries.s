# /// case
# title = "Imports keep their binding, and DT_NEEDED has each library in order"
# rules = ["gabi.imports-as-declared"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [
#     "ld -shared -soname libone.so.1 one.o -o libone.so",
#     "ld -shared two.o -o libtwo.so",
#     "ld -dynamic-linker {loader} main.o libtwo.so libone.so -o out",
# ]
# refusal = "fail"
# ///
# One library has a soname, and the other goes by its file's name.
#--- one.s
    .include "prelude.inc"
    constant_function needed, 11
    constant_function optional, 12
#--- two.s
    .include "prelude.inc"
    constant_function other, 11
#--- main.s
    .include "prelude.inc"
    .weak optional
    function _start
    call_to needed
    call_to other
    got_address_of optional
    end_function _start
