"""An upgrade does not turn a gate red."""

import shutil

import pytest

from conformance import __version__
from conformance.base.places import CORPUS
from conformance.cases.loading import load_cases
from conformance.engine.gate import Gate
from conformance.engine.releases import earlier_releases
from conformance.engine.selection import Selection
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Outcome
from conformance.rules import catalogue
from conformance.toolchains.manifest import pinned_tool_names
from tests.support import ROOT, elfconform, pinned
from tests.support.wrappers import DROPS_RETAINED, RETAIN_CASE, run_wrapper

NEW_CASE = "gabi/archive-members"
TAKES_A_MEMBER = '"$LD" -u optional "$@"'
KNOWN = ("--expectations", "known.toml")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "known.toml").write_text("format = 1\n")
    return tmp_path


def test_all_that_earlier_releases_had_is_still_there():
    cells = {(case.id, target) for case in load_cases()[0] for target in case.targets}
    for release in earlier_releases():
        assert (release.cells - cells, release.rules - catalogue().keys()) == (set(), set())
        assert release.tools <= pinned_tool_names()


@pytest.mark.parametrize("format_", ["text", "markdown", "junit", "json"])
def test_a_new_case_is_listed_and_does_not_gate(old, format_):
    done = run_wrapper(old, TAKES_A_MEMBER, *KNOWN, "--format", format_, "-o", "r", only=NEW_CASE)
    assert (done.returncode, "new since 0.1.0" in done.stdout.replace("\\", "")) == (0, True)
    shown = elfconform("show", "results", "r", cwd=old)
    assert (shown.returncode, "; 2 failures went ungated" in shown.stdout) == (0, True)


def test_an_old_case_still_gates(old):
    done = run_wrapper(old, DROPS_RETAINED, *KNOWN)
    assert (done.returncode, "0 failures went ungated" in done.stdout) == (1, True)


def test_the_release_can_be_set_by_hand(old):
    (old / "known.toml").write_text(f'release = "{__version__}"')
    assert run_wrapper(old, TAKES_A_MEMBER, *KNOWN, only=NEW_CASE).returncode == 1
    (old / "known.toml").write_text('release = "new"')
    assert "known.toml: release must be a version" in run_wrapper(old, None, *KNOWN, only=NEW_CASE).stderr


def test_what_is_recorded_again_gates_and_the_rest_does_not(old):
    run_wrapper(old, '"$LD" "$@"', *KNOWN, "--update-expectations", only=NEW_CASE)
    assert run_wrapper(old, TAKES_A_MEMBER, *KNOWN, only=NEW_CASE).returncode == 1
    assert (
        run_wrapper(old, '"$LD" -z muldefs "$@"', *KNOWN, only="gabi/duplicate-definition-in-dead-code").returncode == 0
    )


def test_a_projects_own_cases_always_gate(old):
    shutil.copy(CORPUS / f"cases/{NEW_CASE}.s", old / "mine.s")
    assert run_wrapper(old, TAKES_A_MEMBER, *KNOWN, "--cases", "mine.s", only="mine").returncode == 1


@pytest.mark.parametrize(("key", "status"), [("", 1), ('release = "0.1.0"', 0)])
def test_check_and_link_gate_on_every_rule_unless_told(pool, key, status):
    (pool / "known.toml").write_text(key)
    data = bytearray((pool / "good").read_bytes())
    data[64 + 48] = 3  # the first segment's p_align
    (pool / "odd").write_bytes(data)
    only = ("--only", "gabi.segments-loadable", "--fail-on", "note", *KNOWN)
    assert elfconform("check", "odd", *only, cwd=pool).returncode == status
    assert elfconform("link", *only, "--", "true", "-o", "odd", "main.o", cwd=pool).returncode == status


def test_a_file_of_the_first_release_says_what_was_corrected():
    tools = ("--linker", "mold-2.40.4", "--assembler", "gnu-as-2.46.1")
    pinned("mold-2.40.4")
    known = ("--expectations", ROOT / "tests/stored/1/mold-expectations.toml")
    done = elfconform("run", *tools, *known, "--only", f"jumplabel/icf-*,{RETAIN_CASE},gabi/common-symbols")
    assert (done.returncode, done.stdout.count("corrected since 0.1.0")) == (0, 1)


@pytest.mark.parametrize("fate", ["kill -SEGV $$", "sleep 100"])
def test_no_correction_ungates_a_crash_or_a_hang(old, fate):
    dies = f'case "$*" in *"a.o b.o"*) {fate};; esac\n"$LD" "$@"'
    assert run_wrapper(old, dies, *KNOWN, "--timeout=1.5", only="gabi/merge-writable").returncode == 1


def test_no_release_ungates_the_users_own_threshold(monkeypatch, old):
    (old / "known.toml").write_text('release = "0.1.0"')
    monkeypatch.setattr("conformance.engine.gate.correction", lambda *_: "corrected")
    rules = ("sframe.required-table-present", "reloc.coverage-reached", "elf.headers-readable")
    subject = Subject("file", [Result(rule, Outcome.FAIL) for rule in rules])
    list(Gate(old / "known.toml", Selection()).apply([subject]))
    assert [result.ungated for result in subject.results] == ["", "", "corrected"]
