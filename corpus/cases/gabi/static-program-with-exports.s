# /// case
# title = "The dynamic string table of a static program begins with a NUL"
# rules = ["gabi.string-table-terminated"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld --export-dynamic a.o -o out"]
# refusal = "fail"
# ///
# The option exports `_start`, although the program needs no loader.
#--- a.s
    .include "prelude.inc"
    function _start
    return
    end_function _start
