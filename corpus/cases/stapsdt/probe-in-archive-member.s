# /// case
# title = "The probes of an archive member come only with that member"
# rules = ["stapsdt.link-keeps-probes", "stapsdt.no-stale-note", "stapsdt.site-is-nop", "stapsdt.one-note-section"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = ["ar rcsD libparts.a used.o unused.o", "ld main.o libparts.a -o out"]
# refusal = "fail"
# ///
# Each object brings a copy of the base section, and one is kept.
#--- main.s
    .include "prelude.inc"
    probe_base
    function _start
    probe start
    call_to used
    end_function _start
#--- used.s
    .include "prelude.inc"
    probe_base
    function used
    probe used
    return
    end_function used
#--- unused.s
    .include "prelude.inc"
    probe_base
    function unused
    probe unused
    set_result 2
    return
    end_function unused
