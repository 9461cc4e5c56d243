# /// case
# title = "A merged table has a current version, and no stray bytes or bits"
# rules = ["sframe.rows-fill-area", "sframe.unused-bits-zero", "sframe.version-not-obsolete"]
# needs = ["sframe", "gc-sections"]
# targets = ["x86_64", "aarch64", "s390x"]
# assemble = ["--gsframe"]
# assembler-for = "sframe-merge"
# steps = ["ld --gc-sections a.o b.o -o out"]
# ///
# The rows of the collected function should go with its FDE.
#--- a.s
    .include "prelude.inc"
    function _start
    .cfi_startproc
    call_to used
    .cfi_endproc
    end_function _start
#--- b.s
    .include "prelude.inc"
    function unused
    .cfi_startproc
    nop
    .cfi_adjust_cfa_offset 16
    nop
    .cfi_endproc
    end_function unused
    function used
    .cfi_startproc
    return
    .cfi_endproc
    end_function used
