"""What `check --for glibc` says of a table that is right, and what glibc's own reader then does."""

import pytest

from conformance.experiments.benches.sframe_reader import walks
from conformance.toolchains.debian import Unavailable
from tests.support import check, missing, program

CHAIN = """.text
.type middle,@function
middle: .cfi_startproc
sub $24, %rsp
.cfi_def_cfa_offset 32
movq $middle, (%rsp)
movq $middle, 8(%rsp)
call inner
{after_the_call}
.cfi_endproc
.size middle,.-middle
.globl outer
.type outer,@function
outer: .cfi_startproc
push %rbp
.cfi_def_cfa_offset 16
.cfi_offset %rbp, -16
{in_outer}
call middle
ud2
.cfi_endproc
.size outer,.-outer
.section .note.GNU-stack,"",@progbits
"""
SHAPES = {
    "plain": ("ud2", "", None, "same"),
    "last call": ("", "", "wrong-row", "wrong"),
    "call before another block": (".cfi_def_cfa_offset 8\nret", "", "wrong-row", "wrong"),
    "skipped": ("ud2", ".cfi_escape 0x0f, 2, 0x77, 16\nxor %ebp, %ebp", "may-stop", "stops"),
}


def chain(shape):
    return CHAIN.format(after_the_call=SHAPES[shape][0], in_outer=SHAPES[shape][1])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_functions_are_named(workshop, shape):
    source = chain(shape) + ".text\n.globl _start\n_start: call outer\ninner: ud2\n"
    made = workshop.assemble(source, "--gsframe", assembler="gnu-as-2.45.1")
    out = workshop.link("--eh-frame-hdr", made, linker="gnu-ld-2.45.1")
    rule = ["sframe.glibc-walks-the-table"]
    found = [one for one in check(out, only=rule, consumers={"glibc"}) if one.outcome == "fail"]
    cause = SHAPES[shape][2]
    assert [one.cause for one in found] == [cause] * bool(cause)
    assert all(("outer" if cause == "may-stop" else "middle") in one.message for one in found)
    assert check(out, only=rule) == []


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_the_real_reader_does_as_foreseen(tmp_path, shape):
    program("gcc")
    (tmp_path / "chain.s").write_text(chain(shape))
    (tmp_path / "main.c").write_text(
        "void exit(int), outer(void); void inner(void) { exit(0); } int main() { outer(); }"
    )
    try:
        found = walks(tmp_path / "build", ["-O1", tmp_path / "main.c", tmp_path / "chain.s"])
    except Unavailable as error:
        missing(str(error))
    assert found[-1] == (SHAPES[shape][3], True)
