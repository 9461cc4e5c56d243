# /// case
# title = "A member is taken for a global reference, and not for a weak one"
# rules = ["gabi.weak-reference-takes-no-member", "reloc.undefined-weak-is-zero", "reloc.code-reaches-target"]
# targets = ["x86_64", "aarch64", "riscv64", "arm", "ppc64le", "s390x", "riscv32", "loongarch64"]
# steps = [
#     "ar rcsD libparts.a optional.o weakly.o further.o",
#     "ld main.o libparts.a -o out",
#     { in = "out", kept = ["<WEAKLY>", "<FURTHER>"], gone = ["<OPTIONAL>"] },
# ]
# refusal = "fail"
# ///
# One member defines its name weakly, and is taken all the same. It needs a second member.
#--- main.s
    .include "prelude.inc"
    function _start
    call_to weakly
    end_function _start
    .weak optional
    .data
    pointer optional
#--- optional.s
    .include "prelude.inc"
    function optional
    .ascii "<OPTIONAL>.."
    end_function optional
#--- weakly.s
    .include "prelude.inc"
    .weak weakly
weakly:
    jump_to further
    .ascii "<WEAKLY>"
#--- further.s
    .include "prelude.inc"
    function further
    .ascii "<FURTHER>..."
    end_function further
