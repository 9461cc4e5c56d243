"""Any bytes give findings or `Malformed`."""

import contextlib
import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import judge_bytes, seed_bytes
from conformance.jobs.match.counterparts import core_side, in_core
from conformance.jobs.match.verdicts import answer
from conformance.model.options import Options
from conformance.rules.buildid.sides import FilePair, side_of

VALUES = st.sampled_from([0, 1, 3, 4, 8, 20, 0x1000, 0x7FFFFFFF, 0xFFFFFFFF]) | st.integers(0, 0xFFFFFFFF)


def damaged(data, original, regions):
    copy = bytearray(original)
    for _ in range(data.draw(st.integers(1, 4))):
        start, size = data.draw(st.sampled_from(regions))
        struct.pack_into("<I", copy, start + 4 * data.draw(st.integers(0, size // 4 - 1)), data.draw(VALUES))
    return bytes(copy)


@settings(max_examples=400)
@given(st.data())
def test_damaged_programs(data):
    original = seed_bytes(Seed("buildid/strip-and-split"))
    elf = Elf(original)
    regions = [(16, 48), (elf.phoff, 56 * len(elf.segments)), (elf.shoff, 64 * len(elf.sections))]
    regions += [(s.offset, s.size) for s in elf.sections if s.name.startswith((".note", ".gnu_debug"))]
    mutant = damaged(data, original, regions)
    results = judge_bytes(mutant, Options(recompute=True), "buildid")
    assert "internal-error" not in {result.outcome for result in results}
    with contextlib.suppress(Malformed):
        assert answer("mutant", FilePair(side_of(__file__, Elf(mutant)), side_of(__file__, elf))).results


def test_damaged_cores(cc):
    path = cc.build()
    original, side = cc.core_of(path).read_bytes(), side_of(str(path), Elf.open(path))
    core = Elf(original)
    notes = core.segments_of_type(4)[0]
    files = original.index(b"ELIFCORE") - 8
    regions = [(core.phoff, 56 * len(core.segments)), (notes.offset, 32), (files, 128), (core.loads[0].offset, 1024)]

    @settings(max_examples=300)
    @given(st.data())
    def check_one(data):
        mutant = damaged(data, original, regions)[: data.draw(st.none() | st.integers(0, len(original)))]
        with contextlib.suppress(Malformed):
            assert answer("p", in_core(side, "core", Elf(mutant))).results
            assert core_side("core", Elf(mutant)).name

    check_one()
