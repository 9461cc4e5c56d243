# /// case
# title = "A stripped program keeps its probes"
# rules = ["program.meaning-kept"]
# steps = ["ld a.o -o out", "llvm-strip out -o stripped"]
# refusal = "fail"
# ///
# Their notes are not loaded, but tracers read them from the file.
#--- a.s
    .include "prelude.inc"
    function _start
    probe started
    exit_with 0
    end_function _start
    probe_base
