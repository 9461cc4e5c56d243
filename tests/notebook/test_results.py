"""`run` and `link` from Python, and what they return."""

import subprocess
import sys

import pytest

import conformance
from tests.support import ROOT, pinned

CASE = "gabi/retain-through-partial-link"
COLUMNS = ["subject", "case", "linker", "assembler", "target", "rule", "outcome", "level", "blame", "cause", "message"]
PROGRAM = """
.section .text._start,"ax"; .globl _start; _start: call first; call twin
.section .text.first,"ax"; first: call second; ret
.section .text.second,"ax"; second: mov $1,%eax; ret
.section .text.twin,"ax"; twin: mov $1,%eax; ret
.section .text.unused,"ax"; unused: .ascii "<UNUSED>"
"""


@pytest.fixture(scope="module")
def results():
    pinned("mold-2.40.4"), pinned("lld-22")
    return conformance.run(linkers=["mold-2.40.4", "lld-22"], cases=[CASE], jobs=1)


def test_a_frame_has_a_row_for_each_result(results):
    frame = results.to_frame()
    assert list(frame.columns) == COLUMNS
    assert len(frame) == sum(len(subject.results) for subject in results.subjects)
    failed = frame.query("outcome == 'fail' and rule == 'gabi.retained-section-survives'")
    assert set(failed.linker) == {"mold-2.40.4"}


def test_faults_and_measurements_have_frames(results):
    assert list(results.to_frame("faults").id) == [fault.id for fault in results.faults] != []
    assert "value" in results.to_frame("measurements")
    with pytest.raises(conformance.UserError, match="measurements"):
        results.to_frame("measurement")


def test_everything_shows_in_short(results):
    for thing in (results, results.cells[0], results.faults, results.faults[0]):
        assert len(repr(thing)) < 400
        assert 0 < len(thing._repr_html_()) < 20_000
    assert results.faults[0].id in results._repr_html_()


def test_a_mistyped_case_is_named():
    with pytest.raises(conformance.UserError, match="retain-through-partial-link"):
        conformance.run(cases=["gabi/retain-through-partial-lnk"])


def test_a_link_is_judged_and_drawn(workshop, monkeypatch):
    pinned("lld-22")
    workshop.assemble(PROGRAM)
    monkeypatch.chdir(workshop.folder)
    linked = conformance.link(["lld-22", "--gc-sections", "--icf=all", "main.o", "-o", "out"])
    assert (linked.status, set(linked.to_frame().outcome) - {"observed"}) == (0, {"pass"})
    sections = {one.name: one for one in linked.picture.sections}
    assert sections[".text.unused"].fate == "collected"
    assert {sections[".text.second"].fate, sections[".text.twin"].fate} == {"kept", "folded"}
    chain = [one.name for one in linked.picture.why(".text.second").sections]
    assert chain == [".text._start", ".text.first", ".text.second"]
    assert "<svg" in linked.picture._repr_html_()


def test_a_failed_link_keeps_its_message(tmp_path, monkeypatch):
    pinned("lld-22")
    monkeypatch.chdir(tmp_path)
    linked = conformance.link("lld-22 absent.o -o out")
    assert linked.status == 1
    assert "absent.o" in linked.messages
    with pytest.raises(conformance.UserError, match="no picture"):
        _ = linked.picture


def test_link_does_not_import_pandas(workshop):
    code = "import sys, conformance; conformance.link(sys.argv[1:]); print(*sys.modules)"
    command = [pinned("gnu-ld-2.46.1"), workshop.assemble(PROGRAM), "-o", workshop.folder / "out"]
    assert "pandas" not in subprocess.check_output([sys.executable, "-c", code, *command], cwd=ROOT, text=True).split()


def test_a_failed_link_looks_failed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed = conformance.link("lld-22 nope.o -o out")
    assert "failed with status 1" in repr(failed)
    assert "The link failed" in failed._repr_html_()
    assert "cannot open nope.o" in failed._repr_html_()
    assert "No fault" not in failed._repr_html_()
