# /// case
# title = "Records survive a partial link"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.bounds-span-table",
#     "jumplabel.patch-round-trip",
#     "jumplabel.program-follows-keys",
#     "jumplabel.fields-relocated",
# ]
# needs = ["relocatable"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld -r sites.o flip.o -o mid.o", "ld main.o mid.o -o out", "run out"]
# refusal = "fail"
# judge = ["mid.o", "out"]
# ///
# The table and its relocations go through -r, and the keys still work afterwards.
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
