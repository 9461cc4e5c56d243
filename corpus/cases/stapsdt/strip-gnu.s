# /// case
# title = "GNU strip and objcopy keep the probes"
# rules = ["stapsdt.strip-keeps-probes", "stapsdt.link-keeps-probes", "stapsdt.base-section-present"]
# targets = ["any"]
# steps = [
#     "ld main.o -o out",
#     "strip out -o stripped",
#     "objcopy --only-keep-debug out debug",
#     "strip --strip-debug main.o -o less.o",
# ]
# refusal = "fail"
# ///
# The notes are not loaded, yet tracers need them in the stripped program. The debug file and the object should keep
# them too.
#--- main.s
    .include "prelude.inc"
    probe_base
    .globl _start
_start:
    probe start
    probe stop
