"""A rule runs once for a subject, and its fault is an `internal-error` under every command."""

import subprocess
import sys

import pytest

from conformance.model.area import Area
from conformance.model.citations import practice
from conformance.model.evaluation import evaluate, failures
from conformance.model.finding import fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from tests.support import ROOT, json_lines, pinned, program, sdt_header
from tests.support.unwind_scene import Scene

BREAK_A_RULE = """
import sys
from conformance.cli import main
from conformance.rules import find_rule

def judge(subject):
    "A claim."
    raise KeyError("planted")

object.__setattr__(find_rule(sys.argv.pop(1)), "judge", judge)
main()
"""


def with_broken(rule, *arguments):
    argv = [sys.executable, "-c", BREAK_A_RULE, rule, *map(str, arguments)]
    return subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=False)


def assert_internal_error(rule, command, *arguments):
    done = with_broken(rule, command, "--format", "json", *arguments)
    results = [result for line in json_lines(done.stdout) for result in line.get("results", ())]
    assert "internal-error" in {result["outcome"] for result in results if result["rule"] == rule}, done.stderr
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


def rule_of(judge):
    return file_rule("elf.trial", "error", practice("a test"))(judge)


def test_a_rule_runs_once_and_its_passes_are_summed():
    calls = []
    rule, file = rule_of(lambda file: calls.append(1) or [ok(), fail("wrong"), ok(2)]), File("f", None)
    assert [(finding.outcome, finding.count) for finding in evaluate(rule, file)] == [("fail", 1), ("pass", 3)]
    assert ([finding.message for finding in failures(rule, file)], calls) == (["wrong"], [1])


def test_a_rule_that_builds_on_a_broken_one_does_not_pass():
    broken = rule_of(lambda file: 1 / 0)
    [finding] = evaluate(rule_of(lambda file: failures(broken, file) or [ok()]), File("f", None))
    assert finding.outcome == "internal-error"


def test_two_rules_cannot_share_an_id(monkeypatch):
    monkeypatch.setattr("conformance.model.area.declared_in", lambda *_: [rule_of(print), rule_of(print)])
    with pytest.raises(ValueError, match=r"elf\.trial"):
        Area("elf").rules()


def test_check_and_match(workshop):
    program = workshop.link(workshop.assemble(".globl _start\n_start: ret"), "--build-id")
    assert_internal_error("elf.null-section-is-zero", "check", program)
    assert_internal_error("buildid.one-id-one-program", "check", program)
    assert_internal_error("buildid.same-build", "match", program, program)


def test_link(workshop):
    link = (pinned("lld-22"), workshop.assemble(".globl _start\n_start: ret"), "-o", workshop.folder / "out")
    assert_internal_error("gabi.contents-copied", "link", "--fail-on", "error", "--", *link)


def test_run():
    rule = "gabi.retained-section-survives"
    assert_internal_error(rule, "run", "--linker", pinned("lld-22"), "--only", rule)


def test_show_probes(workshop):
    sdt_header()
    source = workshop.folder / "a.c"
    source.write_text("#include <sys/sdt.h>\nint main(void) { DTRACE_PROBE(a, b); }")
    subprocess.run([program("cc"), source, "-o", workshop.folder / "a"], check=True)
    done = with_broken("stapsdt.sites-are-distinct", "show", "probes", workshop.folder / "a")
    assert (done.returncode, "internal-error" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_unwind(workshop):
    scene = Scene(workshop)
    scene.sample("pushed")
    assert_internal_error("unwind.binary-matches-recording", "unwind", scene.saved())
