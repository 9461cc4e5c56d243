"""Any bytes give findings or a clear error, in bounded time and memory."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from conformance.fuzz import robustness
from tests.fuzz.parsers import PARSERS
from tests.support import elfconform, json_lines, program

PATCHES = st.binary(min_size=1, max_size=8) | st.sampled_from([b"\xff" * 4, b"\xff" * 8, bytes(8), b"\x80" * 12])


@pytest.mark.parametrize("name", PARSERS)
def test_parser_survives_damage(name):
    seeds = PARSERS[name].seeds()

    @settings(max_examples=150, phases=[Phase.generate])
    @given(st.data())
    def check_one(data):
        damaged = bytearray(seeds[data.draw(st.integers(0, len(seeds) - 1))])
        for patch in data.draw(st.lists(PATCHES, min_size=1, max_size=4)):
            at = data.draw(st.integers(0, len(damaged) - 1))
            damaged[at : at + len(patch)] = patch
        with robustness.bounded():
            PARSERS[name].parse(bytes(damaged[: data.draw(st.none() | st.integers(0, len(damaged)))]))

    check_one()


def test_damaged_files_of_every_area_give_no_fault(tmp_path):
    program("gcc")
    done = elfconform("bench", "damaged-inputs", "--quick", "--format", "json")
    assert (done.returncode, json_lines(done.stdout, "subject")) == (0, [])
    labels = [line["labels"] for line in json_lines(done.stdout, "measurement") if line["name"] == "damaged-inputs"]
    of_elf = {"gabi", "sframe", "stapsdt", "buildid", "jumplabel", "reloc", "ehframe"}
    assert {one["area"] for one in labels if one["outcome"] == "judged"} == of_elf | {"script", "archive", "IR"}
    assert {one["area"] for one in labels if one["outcome"] == "reported as damaged"} >= of_elf


def test_the_bounds_stop_a_hang_and_a_huge_allocation(monkeypatch):
    def hang():
        while True:
            pass

    monkeypatch.setattr(robustness, "CPU_SECONDS", 0.05)
    with pytest.raises(robustness.OutOfTime), robustness.bounded():
        hang()
    with pytest.raises(MemoryError), robustness.bounded():
        bytes(2 * robustness.EXTRA_MEMORY)
