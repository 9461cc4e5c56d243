"""Expectations and `diff`: what a linker's CI relies on."""

import json
import shutil
from fnmatch import fnmatchcase
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance import read_results
from conformance.base.errors import UserError
from conformance.engine.recorded import _PathIndex
from conformance.model.expectations import Expectation
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Level, Outcome
from conformance.report.changes import compare
from tests.support import elfconform, pinned
from tests.support.wrappers import DROPS_RETAINED, FAITHFUL, RETAIN_CASE, SWALLOWS_GC, run_wrapper, script


def gate(folder, body, *arguments, name="known.toml"):
    return run_wrapper(folder, body, "--expectations", name, *arguments)


@pytest.mark.parametrize("name", ["known.toml", "folder"])
@pytest.mark.parametrize(
    ("recorded", "actual", "sign"),
    [
        (FAITHFUL, DROPS_RETAINED, "new fail"),
        (FAITHFUL, SWALLOWS_GC, "new unsupported (gc-sections)"),
        (DROPS_RETAINED, FAITHFUL, "is recorded, but the cell's outcome is pass"),
    ],
    ids=["new failure", "lost feature", "unexpected pass"],
)
def test_any_other_outcome_turns_the_gate_red(tmp_path, name, recorded, actual, sign):
    (tmp_path / "folder").mkdir()
    assert gate(tmp_path, recorded, "--update-expectations", name=name).returncode == 0
    assert gate(tmp_path, recorded, name=name).returncode == 0
    done = gate(tmp_path, actual, name=name)
    assert done.returncode == 1
    assert sign in done.stdout
    assert RETAIN_CASE in done.stdout
    assert ElementTree.fromstring(gate(tmp_path, actual, "--format=junit", name=name).stdout).get("failures") == "1"


def test_a_lost_feature_is_named_once(tmp_path):
    more = ("--only", "gabi/retain-*", "--only", "gabi/c-named-*")
    gate(tmp_path, FAITHFUL, *more, "--update-expectations")
    short, long = (gate(tmp_path, SWALLOWS_GC, *more, *verbose).stdout for verbose in ((), ("-v",)))
    assert short.count(": not as recorded: ") == 1
    assert f"{long.count('also: gabi/') + 1} cells in all" in short


def test_update_keeps_reasons_and_entries_that_did_not_run(tmp_path):
    gate(tmp_path, DROPS_RETAINED, "--update-expectations")
    path = tmp_path / "known.toml"
    lines = [line for line in path.read_text().splitlines() if not line.startswith("reason")]
    other = '[[habit]]\nrule = "elf.contents-readable"\nreason = "not in this run"\n'
    path.write_bytes(("\ufeff" + "\n".join([*lines, 'reason = "mine"', other])).replace("\n", "\r\n").encode())
    gate(tmp_path, DROPS_RETAINED, "--update-expectations", "-o", "r.jsonl")
    assert 'reason = "mine"' in path.read_text()
    [result] = read_results(tmp_path / "r.jsonl").subjects[0].results
    assert (result.outcome, result.expected.split()[0]) == ("fail", "mine")
    gate(tmp_path, FAITHFUL, "--update-expectations")
    assert "mine" not in path.read_text()
    assert "not in this run" in path.read_text()


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('[[cell]]\ncase = "x"\nrul = "y"', "did you mean 'rule'"),
        (f'[[cell]]\ncase = "{RETAIN_CASE}x"\nrule = "elf.contents-readable"', f"did you mean '{RETAIN_CASE}'"),
        ('[[finding]]\nrule = "elf.content-readable"', "did you mean 'elf.contents-readable'"),
        ("format = 9", "needs a newer"),
    ],
)
def test_mistyped_expectations(tmp_path, text, hint):
    (tmp_path / "known.toml").write_text(text)
    done = gate(tmp_path, FAITHFUL)
    assert done.returncode == 2
    assert hint in done.stderr


def test_check_expectations_match_by_rule_cause_and_path(tmp_path):
    (tmp_path / "known").write_bytes(b"\x7fELF")
    (tmp_path / "e.toml").write_text('[[finding]]\nrule = "elf.headers-readable"\npath = "*kno*"\n')
    assert elfconform("check", "known", "--expectations", "e.toml", cwd=tmp_path).returncode == 0
    shutil.copy(tmp_path / "known", tmp_path / "new[1]")
    arguments = ("check", "known", "new[1]", "--expectations", "e.toml")
    assert elfconform(*arguments, cwd=tmp_path).returncode == 1
    assert elfconform(*arguments, "--update-expectations", cwd=tmp_path).returncode == 0
    assert elfconform(*arguments, cwd=tmp_path).returncode == 0
    (tmp_path / "e.toml").write_text('[[finding]]\nrule = "elf.headers-readable"\ncause = "another"\n')
    assert elfconform(*arguments, cwd=tmp_path).returncode == 1


def test_diff_of_two_linker_versions(tmp_path):
    for name, body in (("good", FAITHFUL), ("bad", DROPS_RETAINED)):
        tools = ("--linker", script(tmp_path, body, name), "--assembler", "gnu-as-2.46.1")
        elfconform("run", *tools, "--only", RETAIN_CASE, "-o", f"{name}.jsonl", cwd=tmp_path)
    worse = elfconform("diff", "good.jsonl", "bad.jsonl", cwd=tmp_path)
    assert worse.returncode == 1
    assert worse.stdout.startswith("Regressions:\n  gabi.retained-section-survives (1)")
    better = elfconform("diff", "bad.jsonl", "good.jsonl", "--format", "markdown", cwd=tmp_path)
    assert better.returncode == 0
    assert "## Fixes" in better.stdout
    assert elfconform("show", "results", "good.jsonl", "bad.jsonl", cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a/libc6_2.36-9_amd64.deb!lib/libc.so.6", "b/libc6_2.37-1+b1_amd64.deb!lib/libc.so.6"),
        ("z-1.2.11-3.fc40.x86_64.rpm!lib/libz.so.1.2.11", "z-1.3-1.fc41.x86_64.rpm!lib/libz.so.1.3"),
        ("n-2.0-cp311-linux_x86_64.whl!n/core.so", "n-2.1-cp311-linux_x86_64.whl!n/core.so"),
        ("lld-19.1.7-h1_0.conda!bin/lld", "lld-22.1.6-h2_1.conda!bin/lld"),
    ],
)
def test_diff_pairs_package_members_across_versions(old, new):
    def side(name, outcome):
        unrelated = Subject(f"other_1_amd64.deb!{name.partition('!')[2]}", [Result("a.b", Outcome.PASS, Level.ERROR)])
        return [Subject(name, [Result("a.b", outcome, Level.ERROR)]), unrelated]

    comparison = compare(side(old, Outcome.FAIL), side(new, Outcome.PASS))
    assert comparison.paired == 2
    assert [(change.kind, change.subject) for change in comparison.changes] == [("fix", new)]


def line(run, kind, **keys):
    return json.dumps({"schema": 1, "run": run, "kind": kind, **keys}) + "\n"


def test_reader_survives_a_torn_line_in_joined_shards(tmp_path):
    first = line("a", "run") + line("a", "subject", subject="one", results=[], later_key=1)
    torn = line("a", "subject", subject="two", results=[])[:-20]
    second = line("b", "run") + line("b", "subject", subject="three", results=[]) + line("b", "end")
    (tmp_path / "r").write_text(first + torn + second)
    results = read_results(tmp_path / "r")
    assert [run.run for run in results.runs] == ["a", "b"]
    assert [subject.subject for subject in results.subjects] == ["one", "three"]
    assert ["torn" in results.warnings[0], "run a has no end" in results.warnings[1]] == [True, True]


@pytest.mark.parametrize(("text", "message"), [("", "no record"), ("[1]\n", "no record"), ('{"schema": 2}', "newer")])
def test_reader_refuses_other_files(tmp_path, text, message):
    (tmp_path / "r").write_text(text)
    with pytest.raises(UserError, match=message):
        read_results(tmp_path / "r")


@given(st.lists(st.text("ab/*?[]!", max_size=6), max_size=8), st.text("ab/*[]", max_size=5))
def test_the_index_of_paths_equals_trying_each(patterns, path):
    findings = [Expectation("finding", path=pattern) for pattern in patterns]
    assert _PathIndex(findings).covering(path) == [one for one in findings if fnmatchcase(path, one.path)]


def test_a_linker_that_fails_now_and_then_is_called_flaky(tmp_path):
    cases = "gabi/retain-*,gabi/comdat-*"
    known = ("--expectations", "known.toml")
    run_wrapper(tmp_path, FAITHFUL, *known, "--update-expectations", only=cases)
    recorded = (tmp_path / "known.toml").read_text()
    body = f"echo >> {tmp_path}/calls\n[ $(($(wc -l < {tmp_path}/calls) % 10)) = 0 ] && exit 1\n{FAITHFUL}"
    done = run_wrapper(tmp_path, body, *known, "-j1", only=cases)
    assert done.returncode == 1
    assert "not as recorded: flaky: " in done.stdout
    assert run_wrapper(tmp_path, body, *known, "-j1", "--update-expectations", only=cases).returncode == 2
    assert (tmp_path / "known.toml").read_text() == recorded
    assert "flaky" not in run_wrapper(tmp_path, DROPS_RETAINED, *known).stdout


def test_diff_of_two_assemblers(tmp_path):
    for name in ("gnu-as-2.46.1", "llvm-mc-22"):
        pinned(name)
        elfconform("run", "--assembler", name, "--only", "sframe/cfi-fp-in-register", "-o", name, cwd=tmp_path)
    worse = elfconform("diff", "gnu-as-2.46.1", "llvm-mc-22", cwd=tmp_path)
    assert (worse.returncode, worse.stdout.split()[:2]) == (1, ["Regressions:", "sframe.rows-match-eh-frame"])
    assert "Fixes:" in elfconform("diff", "llvm-mc-22", "gnu-as-2.46.1", cwd=tmp_path).stdout


def test_a_trailing_slash_asks_for_a_folder(tmp_path):
    assert gate(tmp_path, DROPS_RETAINED, "--update-expectations", name="known/").returncode == 0
    assert RETAIN_CASE in (tmp_path / "known/dev.toml").read_text()
