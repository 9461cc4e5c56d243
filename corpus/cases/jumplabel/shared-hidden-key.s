# /// case
# title = "Hidden keys work in a shared object"
# rules = [
#     "jumplabel.records-survive-link",
#     "jumplabel.site-and-target-in-code",
#     "jumplabel.bounds-span-table",
#     "jumplabel.patch-round-trip",
#     "jumplabel.program-follows-keys",
#     "jumplabel.no-dynamic-relocation",
# ]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64"]
# steps = [
#     "ld -shared -soname libkeys.so lib.o flip.o -o libkeys.so",
#     "ld -dynamic-linker {loader} -rpath $ORIGIN main.o libkeys.so -o out",
#     "run out",
# ]
# refusal = "fail"
# judge = ["libkeys.so"]
# ///
# A hidden key cannot be preempted, so its distance from the table is fixed.
#--- main.s
    .include "prelude.inc"
    .globl _start
_start:
    jump_to test_keys
#--- lib.s
    .include "prelude.inc"
    function use_a
    static_branch key_a
    end_function use_a
    function use_b
    static_branch key_b
    end_function use_b
    .hidden use_a, use_b
# Turns key_a on, and exits with 0 if only its branch is then taken.
    function test_keys
    address_of key_a
    call_to enable
    call_to use_a
    expect_result 1
    call_to use_b
    expect_result 0
    exit_with 0
    end_function test_keys
    .bss
    .balign 8
    .globl key_a, key_b
    .hidden key_a, key_b
key_a:
    .zero 16
key_b:
    .zero 16
#--- flip.s
    .include "prelude.inc"
    .globl enable
    .hidden enable, __start___jump_table, __stop___jump_table
enable:
    enable_key
