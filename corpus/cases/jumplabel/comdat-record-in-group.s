# /// case
# title = "A record in its site's group is discarded with it"
# rules = [
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.records-survive-link",
#     "jumplabel.one-key-per-site",
#     "jumplabel.program-follows-keys",
# ]
# needs = ["comdat"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld main.o one.o two.o flip.o -o out", "run out"]
# refusal = "fail"
# ///
# Two objects hold the same inline function. The ? flag puts each record in its function's group, so one site and one
# record remain.
#--- main.s
# Turns key_a on, and exits with 0 if only its branches are then taken.
    .include "prelude.inc"
    .globl _start
_start:
    address_of key_a
    call_to enable
    call_to use_a
    expect_result 1
    exit_with 0
    .bss
    .balign 8
    .globl key_a
key_a:
    .zero 16
#--- one.s
    .include "prelude.inc"
    inline_function use_a
    static_branch key_a, "aw?"
    end_function use_a
#--- two.s
    .include "prelude.inc"
    inline_function use_a
    static_branch key_a, "aw?"
    end_function use_a
#--- flip.s
    .include "prelude.inc"
    .globl enable
    .hidden enable, __start___jump_table, __stop___jump_table
enable:
    enable_key
