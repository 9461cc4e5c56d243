"""Cells whose right outcome was established with readelf and grep on each linker's output."""

import pytest

from conformance.base.places import CORPUS
from conformance.cases.loading import load_cases
from conformance.report.areas.gabi import version_steps
from conformance.report.digest import Digest
from tests.support import elfconform, pinned, program, run_cell
from tests.support.wrappers import script

LINKERS = ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4")
# A word is a failure's cause; one after `?` is an observed choice.
OUTCOMES = {
    "retain-through-partial-link": "pass flag-lost pass flag-lost",
    "retain-in-standard-section-through-partial-link": "flag-lost flag-lost pass flag-lost",
    "retain-is-a-root-via-r": "pass retained-section-survives pass retained-section-survives",
    "retain-without-gnu-osabi": "?dropped ?dropped ?kept ?kept",
    "nonconforming-type": "pass unknown-type pass pass",
    "nonconforming-flag": "unknown-flag unknown-flag unknown-flag unknown-flag",
    "unknown-type-executable-padding": "fill fill fill fill",
    "unknown-type-code-and-data": "?flags-joined ?flags-joined ?flags-joined ?flags-joined",
    "unknown-types-interleaved": "apart apart apart apart",
    "unknown-flag-removed": "leaked leaked leaked leaked",
    "unknown-type-info-link": "?lost ?lost ?lost zero",
    "local-in-losing-comdat": "pass pass pass wild-pointer",
    "group-keeps-unreferenced-member": "pass member-lost pass member-lost",
    "group-drops-unloaded-member": "pass member-left pass member-left",
    "plain-group-in-partial-link": "pass pass pass lost",
    "section-symbol-signatures": "?kept ?kept ?partly-kept ?kept",
    "link-order-sorted": "pass unsorted pass unsorted",
    "link-order-unloaded-under-gc": "pass refused pass orphan",
    "link-order-in-partial-link": "pass zero pass zero",
    "linkonce-duplicate": "pass pass unsupported unsupported",
    "discard-link-order-target": "pass kept pass unsupported",
    "compressed-input": "raw pass pass pass",
    "tombstone-debug-loc": "?zero ?addend ?one ?one",
    "tombstone-debug-info-in-losing-comdat": "?kept-copy ?kept-copy ?zero ?zero",
}


def summary(cell):
    worst = cell.worst
    return {"fail": worst.cause, "observed": f"?{worst.cause}"}.get(worst.outcome, str(worst.outcome))


@pytest.mark.parametrize("case", OUTCOMES)
def test_outcome_on_each_linker(case):
    cells = [run_cell(f"gabi/{case}", linker) for linker in LINKERS]
    assert [summary(cell) for cell in cells] == OUTCOMES[case].split()
    assert all(cell.worst.blame == "linker" for cell in cells if cell.outcome == "fail")


@pytest.mark.parametrize(
    ("target", "triple"), [("i386", "x86_64"), ("aarch64", "aarch64"), ("s390x", "s390x")], ids=lambda value: value
)
@pytest.mark.parametrize(
    "case", ["unknown-type-relocated-via-r", "link-order-under-gc", "merge-with-relocations", "compressed-input"]
)
def test_cases_run_unchanged_on_other_targets(case, target, triple):
    assert run_cell(f"gabi/{case}", "lld-22", program(f"{triple}-linux-gnu-as"), target).outcome == "pass"


@pytest.mark.parametrize(
    ("case", "rule"),
    [
        ("global-only-in-losing-comdat", "gabi.discarded-global-is-undefined"),
        ("discard-referenced-section", "gabi.script-discarded-reference-refused"),
    ],
)
def test_linker_that_swallows_its_error_fails(case, rule):
    cell = run_cell(f"gabi/{case}", f"{pinned('lld-22')} --noinhibit-exec")
    assert (cell.worst.rule, cell.worst.outcome, cell.worst.cause) == (rule, "fail", "accepted")


@pytest.mark.parametrize(("bit", "expected"), [("0x1000", "kept"), ("0x80000000", "pass")])
def test_discard_bit_is_a_parameter(bit, expected):
    """With SHF_EXCLUDE as the bit, GNU ld behaves as a linker that implements the proposal."""
    cell = run_cell("gabi/discard-flag-unknown-type", proposals=True, parameters={"discard-bit": bit})
    assert summary(cell) == expected


def test_unknown_linker_gets_unsupported_for_what_it_lacks():
    tcc = f"{program('tcc')} -nostdlib -static"
    assert run_cell("gabi/retain-is-a-root", tcc).outcome == "unsupported"
    assert run_cell("gabi/merge-constants", tcc).outcome == "pass"


def test_exported_record_of_a_dead_section_is_only_a_warning():
    results = run_cell("gabi/link-order-record-exported").results
    assert {(result.rule, result.level) for result in results if result.outcome == "fail"} == {
        ("gabi.link-order-shares-fate", "warning")
    }


def test_collecting_by_default_is_no_violation(tmp_path):
    by_default = f"{pinned('lld-22')} --gc-sections"
    assert run_cell("gabi/unknown-type-concatenated", by_default).outcome == "pass"
    assert run_cell("gabi/retain-is-a-root", by_default).outcome == "pass"
    always = str(script(tmp_path, 'exec "$LD" "$@" --gc-sections'))
    assert run_cell("gabi/unknown-type-concatenated", always).worst.cause == "collects-by-default"


def test_there_are_enough_cases():
    cases = [case for case in load_cases()[0] if case.area == "gabi" and not case.proposal]
    assert len({case.path for case in cases}) >= 80


def test_versions_of_a_linker_are_paired(tmp_path):
    linkers = ["gnu-ld-2.44", "lld-22", "gnu-ld-2.40", "gold-2.43"]
    options = [word for name in linkers for word in ("--linker", f"{name}-x={pinned(name)}")]
    elfconform("run", "--only", "link-order-sorted", *options, "-o", tmp_path / "r.jsonl")
    assert version_steps(Digest.load([tmp_path / "r.jsonl"])) == [("gnu-ld-2.40-x", "gnu-ld-2.44-x")]


def test_keeping_both_comdat_copies_is_one_fault():
    """mold keeps both strings and points at the second. Any copy may win, so that pointer is not wrong."""
    pinned("mold-2.40.4")
    done = elfconform("run", "--linker", "mold-2.40.4", "--cases", CORPUS / "cases/gabi/comdat-mergeable-copies.s")
    assert "gabi.comdat-deduplicated" in done.stdout
    assert "gabi.merged-references-resolve" not in done.stdout


def test_an_unrelated_refusal_is_not_put_down_to_link_order(tmp_path):
    gives_up = 'grep -qs META-G a.o && { echo "out of disk"; exit 1; }\nexec "$LD" "$@"'
    cell = run_cell("gabi/link-order-unloaded-under-gc", str(script(tmp_path, gives_up)))
    assert cell.worst.message == "the link is refused: out of disk"
