# /// case
# title = "A call to an exported ifunc can be interposed"
# rules = ["reloc.ifuncs-resolved"]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared a.o -o out"]
# refusal = "fail"
# ///
# `chosen` has default visibility, so the call should go through a slot that names it.
#--- a.s
    .include "prelude.inc"
    constant_function fast, 6
    .hidden fast
    function chosen
    .type chosen,%gnu_indirect_function
    address_of fast
    return
    end_function chosen
    function caller
    call_to chosen
    return
    end_function caller
