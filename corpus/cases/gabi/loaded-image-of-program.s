# /// case
# title = "A program has an interpreter, and tags for each of its arrays"
# rules = [
#     "gabi.segments-loadable",
#     "gabi.relro-spares-writable-data",
#     "gabi.dynamic-tags-complete",
#     "gabi.array-tags-cover-arrays",
#     "gabi.hash-finds-every-symbol",
#     "gabi.version-tables-consistent",
#     "gabi.dynamic-relocations-writable",
#     "gabi.string-table-terminated",
#     "gabi.table-headers-consistent",
#     "elf.headers-readable",
#     "elf.contents-readable",
#     "elf.null-section-is-zero",
#     "gabi.symbol-table-ordered",
#     "gabi.imports-as-declared",
#     "gabi.entry-is-the-entry-symbol",
#     "gabi.stack-stays-unexecutable",
# ]
# needs = ["shared", "pie"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [
#     "ld -shared -soname libbase.so --version-script=base.map base.o -o libbase.so",
#     "ld -pie -z relro -z now -dynamic-linker {loader} main.o libbase.so -o out",
# ]
# refusal = "fail"
# ///
# Only a program may have pre-initialisation functions.
#--- base.s
    .include "prelude.inc"
    constant_function helper, 11
#--- base.map
BASE_1 { global: helper; };
#--- main.s
    .include "prelude.inc"
    function _start
    call_to helper
    end_function _start
    constant_function earliest, 11
    constant_function set_up, 12
    .section .preinit_array,"aw",%preinit_array
    pointer earliest
    .section .init_array,"aw",%init_array
    pointer set_up
    variable datum, 1
