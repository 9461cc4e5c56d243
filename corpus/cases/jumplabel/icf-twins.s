# /// case
# title = "Folding does not put one site under two keys"
# rules = ["jumplabel.one-key-per-site", "jumplabel.records-survive-link", "jumplabel.program-follows-keys"]
# needs = ["icf"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld --icf=all main.o sites.o flip.o -o out", "run out"]
# refusal = "fail"
# ///
# The two functions differ only in their keys, which only the table names. --icf=all may fold them, and key_a then
# switches use_b too. A relocation from each site to its key is the cure.
#--- main.s
# Turns key_a on, and exits with 0 if only its branches are then taken.
    .include "prelude.inc"
    .globl _start
_start:
    address_of key_a
    call_to enable
    call_to use_a
    expect_result 1
    call_to use_b
    expect_result 0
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
    static_branch key_a
    end_function use_a
    function use_b
    static_branch key_b
    end_function use_b
#--- flip.s
    .include "prelude.inc"
    .globl enable
    .hidden enable, __start___jump_table, __stop___jump_table
enable:
    enable_key
