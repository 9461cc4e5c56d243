# /// case
# title = "--strip-debug removes the debug sections, and not the symbols"
# rules = ["gabi.symbol-table-kept"]
# targets = ["any"]
# steps = [
#     "ld --strip-debug a.o -o out",
#     { in = "out", kept = [".symtab", "_start"], gone = [".debug_info", "<DEBUG>"] },
# ]
# refusal = "fail"
# ///
# Only --strip-all asks for both.
#--- a.s
    .include "prelude.inc"
    function _start
    exit_with 0
    end_function _start
    .section .debug_info,"",%progbits
    .ascii "<DEBUG>"
