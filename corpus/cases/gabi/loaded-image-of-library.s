# /// case
# title = "A library has the segments and tables that a loader needs"
# rules = [
#     "gabi.segments-loadable",
#     "gabi.tls-template-described",
#     "gabi.relro-spares-writable-data",
#     "gabi.dynamic-tags-complete",
#     "gabi.array-tags-cover-arrays",
#     "gabi.hash-finds-every-symbol",
#     "gabi.version-tables-consistent",
#     "gabi.dynamic-relocations-writable",
#     "gabi.string-table-terminated",
#     "gabi.table-headers-consistent",
#     "gabi.symbol-table-ordered",
#     "gabi.relro-covers-its-data",
# ]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "s390x", "riscv32", "loongarch64"]
# steps = [
#     "ld -shared -soname libbase.so --version-script=base.map base.o -o libbase.so",
#     "ld -shared -z relro -z lazy --hash-style=both --version-script=lib.map lib.o libbase.so -o out",
# ]
# refusal = "fail"
# ///
# It has constructors, thread-local data, RELRO, both hash tables, and versions that it defines and needs.
#--- base.s
    .include "prelude.inc"
    constant_function helper, 11
#--- base.map
BASE_1 { global: helper; };
#--- lib.s
    .include "prelude.inc"
    constant_function set_up, 11
    constant_function tear_down, 12
    constant_function first, 13
    constant_function second, 14
    function third
    tls_initial_exec counter
    jump_to helper
    end_function third
    variable datum, 5
    pointer datum
    pointer helper
    .section .init_array,"aw",%init_array
    pointer set_up
    pointer first
    .section .fini_array,"aw",%fini_array
    pointer tear_down
    .section .data.rel.ro,"aw",%progbits
    pointer second
    .section .tdata,"awT",%progbits
    .balign 4
counter:
    .long 7
    .section .tbss,"awT",%nobits
    .balign 32
    .zero 32
    .bss
    .zero 8192
#--- lib.map
LIB_1 { global: first; datum; local: *; };
LIB_2 { global: second; third; } LIB_1;
