# /// case
# title = "A collected function's entry does not end its unit's range list"
# rules = ["reloc.tombstone-ends-no-list", "reloc.debug-references-exact"]
# needs = ["gc-sections"]
# targets = ["x86_64", "aarch64", "riscv64", "ppc64le", "s390x", "loongarch64"]
# steps = ["ld --gc-sections a.o -o out"]
# refusal = "fail"
# ///
# The first entry is for `dead`, and the live `_start` follows it.
#--- a.s
    .include "prelude.inc"
    function dead
    nop
.Ldead:
    set_result 9
.Ldead_end:
    end_function dead
    function _start
    nop
.Llive:
    return
.Llive_end:
    end_function _start
    .section .debug_ranges,"",%progbits
    .quad .Ldead, .Ldead_end
    .quad .Llive, .Llive_end
    .quad 0, 0
