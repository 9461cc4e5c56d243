# /// case
# title = "A table that is tied to its code keeps the records of live sites"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.dead-sites-collected",
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.program-follows-keys",
# ]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = ["ld --gc-sections main.o sites.o flip.o -o out", "run out"]
# refusal = "fail"
# ///
# With SHF_LINK_ORDER each record can stay or go with its function. The live site must keep its record.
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
    .globl key_a, key_b
key_a:
    .zero 16
key_b:
    .zero 16
#--- sites.s
    .include "prelude.inc"
    function use_a
    static_branch key_a, "awo", use_a
    end_function use_a
    function dead
    static_branch key_b, "awo", dead
    end_function dead
#--- flip.s
    .include "prelude.inc"
    .globl enable
    .hidden enable, __start___jump_table, __stop___jump_table
enable:
    enable_key
