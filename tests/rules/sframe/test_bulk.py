"""The bulk pass over a large table must never change a verdict."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.experiments.inputs.cfi_replay import replay
from conformance.formats.cfi import frame_table
from conformance.formats.elf import Elf
from conformance.fuzz.witnesses import judge_bytes
from conformance.model.options import Options
from conformance.rules.sframe import _analysis
from tests.support import binutil, host_file, output_of

AARCH64 = """
.globl _start
_start:
.set frame, 16
.rept 150
  .cfi_startproc
  hint 25; .cfi_negate_ra_state
  nop; .cfi_def_cfa_offset frame; .cfi_offset 29, -frame; .cfi_offset 30, 8-frame
  .skip frame; .cfi_remember_state; .cfi_restore 29; .cfi_restore 30; .cfi_def_cfa_offset 0
  ret; .cfi_restore_state
  nop
  .cfi_endproc
  .set frame, frame+16
.endr
"""


@pytest.fixture(params=["x86_64", "aarch64_be"])
def image(request, workshop):
    if request.param == "x86_64":
        fdes = frame_table(Elf.open(host_file("/usr/lib/x86_64-linux-gnu/libc.so.6"))).fdes[::12]
        program = workshop.assemble("".join(replay(fdes)) + "\ncall elsewhere@PLT", "--gsframe")
        return workshop.link("-shared", "--eh-frame-hdr", program).read_bytes()
    (workshop.folder / "a.s").write_text(AARCH64)
    for tool, *words in (("as", "--gsframe", "a.s", "-o", "a.o"), ("ld.bfd", "--eh-frame-hdr", "a.o", "-o", "out")):
        output_of(binutil(tool, "binutils-aarch64-2.45.1"), "-EB", *words, cwd=workshop.folder)
    return (workshop.folder / "out").read_bytes()


def test_bulk_and_row_by_row_agree(image, monkeypatch):
    def verdicts(data, bulk_rows):
        monkeypatch.setattr(_analysis, "BULK_ROWS", bulk_rows)
        return [result.to_json() for result in judge_bytes(data, Options(), "sframe")]

    monkeypatch.setattr(_analysis, "BULK_ROWS", 1)
    elf = Elf(image)
    assert len(_analysis.analyse(elf).cleared) > len(_analysis.analyse(elf).functions) / 2
    assert _analysis.analyse_what_remains(elf).acquitted.functions == len(_analysis.analyse(elf).cleared)
    assert verdicts(image, 1) == verdicts(image, 1 << 40)
    sections = elf.section(".sframe"), elf.section(".eh_frame")

    @settings(max_examples=40)
    @given(st.randoms(use_true_random=True))
    def damaged(random):
        data = bytearray(image)
        # One flip often leaves the table orderly, so that most functions are still set aside.
        section = random.choice(sections)
        data[section.offset + random.randrange(section.size)] ^= 1 << random.randrange(8)
        for section in random.choices(sections, k=random.choice((0, 0, 8))):
            # Most of a table's second half is rows, where damage leaves the rest readable.
            data[section.offset + random.randrange(section.size // 2, section.size)] ^= 1 << random.randrange(8)
        assert verdicts(bytes(data), 1) == verdicts(bytes(data), 1 << 40)

    damaged()
