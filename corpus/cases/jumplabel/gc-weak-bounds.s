# /// case
# title = "A table with weak bounds is not lost under --gc-sections"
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
# upstream = [
#     "https://github.com/ClangBuiltLinux/linux/issues/1307",
#     "https://github.com/rui314/mold/issues/596",
#     "https://github.com/dynup/kpatch/issues/946",
# ]
# ///
# With weak __start_ and __stop_, a linker that drops the table says nothing, and the key stops working. The R flag is
# the cure.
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
    static_branch key_a
    end_function use_a
    function dead
    static_branch key_b
    end_function dead
#--- flip.s
    .include "prelude.inc"
    .globl enable
    .hidden enable, __start___jump_table, __stop___jump_table
    .weak __start___jump_table, __stop___jump_table
enable:
    enable_key
