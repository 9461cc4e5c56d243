"""One case as many."""

import itertools

import pytest

from conformance.cases.loading import load_cases
from conformance.cases.variants import DISGUISES, KINDS
from tests.support import binutil, failures, output_of, program, run_cell

CHOSEN = [set(case.id.split("+")[1:]) for case in load_cases()[0] if not case.in_full_cross_only]


def test_a_default_run_has_every_pair():
    switches = ("gc", "partial", "icf")
    pairs = [*itertools.product(KINDS, switches), *itertools.combinations(switches, 2)]
    assert [pair for pair in pairs if not any(variant.issuperset(pair) for variant in CHOSEN)] == []


def test_a_default_run_has_every_disguise_and_lto_of_every_kind():
    assert set().union(*CHOSEN) >= set(DISGUISES)
    assert set().union(*(variant for variant in CHOSEN if "lto" in variant)) >= {*KINDS, "gc", "icf"}


@pytest.mark.parametrize("disguise", ["reordered", "rewritten", "stripped"])
def test_a_disguise_changes_the_object_and_not_the_verdict(tmp_path, disguise):
    cell = run_cell(f"reloc/tls-models-relaxed+{disguise}", keep=tmp_path)
    [plain], [disguised] = tmp_path.rglob("a.o"), tmp_path.rglob(f"a-{disguise}.o")
    assert plain.read_bytes() != disguised.read_bytes()
    assert cell.outcome == "pass"


def test_crel_inputs_are_proved(tmp_path):
    cell = run_cell("reloc/tls-models-relaxed+crel", "lld-22", "llvm-mc-22", keep=tmp_path)
    [source] = tmp_path.rglob("a.o")
    assert ".crel.text" in output_of(binutil("readelf"), "-SW", source)
    assert cell.outcome == "pass"


def test_a_program_runs_after_lto():
    program("c++")
    cell = run_cell("program/exception-across-objects+pie+gc+lto")
    assert (cell.outcome, failures(cell.results)) == ("pass", set())
