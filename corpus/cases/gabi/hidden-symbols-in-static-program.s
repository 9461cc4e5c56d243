# /// case
# title = "Hidden symbols become local, and special sections keep their types"
# rules = ["gabi.hidden-symbols-made-local", "gabi.special-sections-as-listed"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld main.o -o out"]
# refusal = "fail"
# ///
# Nothing links against an executable's .symtab, so a breach is only a note.
#--- main.s
    .include "prelude.inc"
    function _start
    call_to inner
    end_function _start
    constant_function inner, 11
    .hidden inner
    variable datum, 1
    .section .init_array,"aw",%init_array
    pointer inner
