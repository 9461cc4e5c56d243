# /// case
# title = "A table without flags is not cut short by -z start-stop-gc"
# rules = ["jumplabel.records-survive-link", "jumplabel.bounds-span-table", "jumplabel.program-follows-keys"]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld --gc-sections -z start-stop-gc main.o sites.o flip.o -o out", "run out"]
# refusal = "unsupported"
# ///
# The table has two input sections, and two places refer to its start. The option lets a linker drop any of it, so the
# producer needs the R flag.
#--- main.s
# Turns key_a on, and exits with 0 if only its branches are then taken.
    .include "prelude.inc"
    .globl _start
_start:
    .weak __start___jump_table
    address_of __start___jump_table
    address_of key_a
    call_to enable
    call_to use_a
    expect_result 1
    call_to use_a_too
    expect_result 1
    exit_with 0
    .bss
    .balign 8
    .globl key_a, key_b
key_a:
    .zero 16
key_b:
    .zero 16
#--- sites.s
    .include "prelude.inc"
    function use_a
    static_branch key_a, "aw", unique, 0
    end_function use_a
    function use_a_too
    static_branch key_a, "aw", unique, 1
    end_function use_a_too
#--- flip.s
    .include "prelude.inc"
    .globl enable
    .hidden enable, __start___jump_table, __stop___jump_table
    .weak __start___jump_table, __stop___jump_table
enable:
    enable_key
