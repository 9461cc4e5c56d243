# /// case
# title = "A copied variable is exported under each name that its library uses"
# rules = ["gabi.copy-keeps-aliases"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "s390x", "riscv32"]
# steps = ["ld -shared lib.o -o lib.so", "ld -dynamic-linker {loader} main.o lib.so -o out"]
# refusal = "fail"
# ///
# As with environ and __environ: the program knows the weak name, and the library writes through the other.
#--- lib.s
    .include "prelude.inc"
    variable inner_name, 1
    .weak outer_name
    .set outer_name, inner_name
    function update
    got_address_of inner_name
    return
    end_function update
#--- main.s
    .include "prelude.inc"
    function _start
    address_of outer_name
    end_function _start
