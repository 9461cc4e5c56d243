# /// case
# title = "LIEF keeps the probes when it adds a run path"
# rules = [
#     "stapsdt.notes-tile-section",
#     "stapsdt.site-is-nop",
#     "stapsdt.site-is-in-code",
#     "stapsdt.base-section-present",
# ]
# needs = ["shared"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ld -shared lib.o -o out", "lief out runpath=/opt/some/long/path/to/the/libraries -o edited"]
# upstream = ["https://github.com/lief-project/LIEF/issues/1326"]
# refusal = "fail"
# ///
# The dynamic section grows, so sections move, and each note must still be readable and name its site.
#--- lib.s
    .include "prelude.inc"
    probe_base
    function work
    probe start
    set_result 1
    probe stop
    return
    end_function work
