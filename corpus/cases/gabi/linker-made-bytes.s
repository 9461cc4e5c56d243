# /// case
# title = "The headers, tables and stubs of a lazily bound program are as its loader needs them"
# rules = [
#   "gabi.segments-as-needed",
#   "gabi.header-accepted",
#   "gabi.header-follows-inputs",
#   "gabi.sections-lie-in-segments",
#   "gabi.loader-knows-relocations",
#   "gabi.tags-name-their-tables",
#   "gabi.dynamic-symbols-explained",
#   "reloc.imports-bind",
# ]
# needs = ["shared", "pie"]
# judge = ["out"]
# steps = [
#   "ld -shared library.o -soname libone.so -o libone.so",
#   "ld -pie -z lazy -dynamic-linker {loader} main.o libone.so -o out",
# ]
# ///
# It imports one function, and has one of its own for DT_INIT.
#--- main.s
    .include "prelude.inc"
    function _start
    call_to imported
    exit_with 0
    end_function _start
    .section .init,"ax",%progbits
    .globl _init
_init:
    .ascii "<PIECE-A>"
#--- library.s
    .include "prelude.inc"
    constant_function imported, 1
