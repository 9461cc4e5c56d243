"""`check` as a user meets it: exit status, formats and bad input."""

import os
import shutil
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

from conformance.engine.judge import judge_file
from conformance.formats.elf import Elf
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import seed_bytes
from conformance.model.citations import practice
from conformance.model.finding import fail, not_checked, ok
from conformance.model.options import Options
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from tests.support import ROOT, elfconform, json_lines, output_of

HOSTILE = "a b\n\x1b[31m<script>&\udcff"


@pytest.fixture
def good(workshop):
    return workshop.link(workshop.assemble(".globl _start\n_start: ret"))


@pytest.fixture
def damaged(good):
    path = good.parent / HOSTILE
    path.write_bytes(good.read_bytes()[:100])
    return path


def test_good_file_exits_0(good):
    done = elfconform("check", good)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("1 file: 0 errors")


@pytest.mark.parametrize(
    ("name", "cause"), [("absent", "No such file"), ("main.s", "not an ELF file"), ("fifo", "not a regular file")]
)
def test_bad_path_is_one_line_and_exit_2(good, name, cause):
    os.mkfifo(good.parent / "fifo")
    done = elfconform("check", name, cwd=good.parent)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert line.startswith(f"elfconform: {name}: {cause}")


def test_bad_path_loses_no_other_result(good):
    done = elfconform("check", "absent", good, "--format", "json")
    assert done.returncode == 2
    assert json_lines(done.stdout, "subject")[0]["subject"] == str(good)


def test_folder_passes_over_other_files(good):
    os.mkfifo(good.parent / "fifo")
    os.symlink(".", good.parent / "loop")
    done = elfconform("check", good.parent, "--format", "json")
    assert done.returncode == 0
    assert json_lines(done.stdout, "end")[0]["passed_over"] == 3


def test_folder_without_elf_judges_nothing(tmp_path):
    (tmp_path / "text").write_text("x")
    done = elfconform("check", tmp_path)
    assert done.returncode == 2
    assert "nothing was judged" in done.stderr


def test_damaged_file_is_an_elf_finding_whatever_is_selected(damaged):
    done = elfconform("check", damaged, "--only", "gabi", "--format", "json")
    assert done.returncode == 1
    [subject] = json_lines(done.stdout, "subject")
    assert subject["subject"] == str(damaged)
    assert [(r["rule"], r["outcome"]) for r in subject["results"]] == [("elf.headers-readable", "fail")]


def test_names_stay_text_in_every_format(damaged):
    shown = r"a b\x0a\x1b[31m<script>&\xff"
    assert shown in elfconform("check", damaged).stdout
    test = ElementTree.fromstring(elfconform("check", damaged, "--format", "junit").stdout).find(".//testcase")
    assert test.get("name").endswith(shown)
    assert test.find("failure") is not None
    markdown = elfconform("check", damaged, "--format", "markdown").stdout
    assert "&lt;script&gt;" in markdown
    assert "\x1b" not in markdown


def test_saved_results_equal_json_output(good):
    done = elfconform("check", good, "--format", "json", "-o", good.parent / "r.jsonl")
    assert done.stdout == (good.parent / "r.jsonl").read_text()
    assert [line["kind"] for line in json_lines(done.stdout)][0 :: len(json_lines(done.stdout)) - 1] == ["run", "end"]


def test_run_that_fails_to_start_spares_an_earlier_file(tmp_path):
    (tmp_path / "r.jsonl").write_text("earlier")
    assert elfconform("check", "absent", "-o", tmp_path / "r.jsonl").returncode == 2
    assert (tmp_path / "r.jsonl").read_text() == "earlier"


def test_full_disk_is_a_clear_error(good):
    done = elfconform("check", good, "-o", "/dev/full")
    assert (done.returncode, done.stderr) == (2, "elfconform: /dev/full: No space left on device\n")


def test_results_do_not_depend_on_jobs(good):
    for number in range(70):
        shutil.copy(good, good.parent / f"copy{number}")

    def subjects(jobs):
        lines = json_lines(elfconform("check", good.parent, "-j", jobs, "--format", "json").stdout, "subject")
        return [line | {"run": ""} for line in lines]

    assert len(subjects(1)) >= 72
    assert subjects(1) == subjects(3)


def heed_ctrl_c():
    """A shell's background jobs ignore it, and the tests may be one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start_long_scan(good, *arguments):
    argv = [sys.executable, "-m", "conformance", "check", "-j2", *arguments, *[good.name] * 40000]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.Popen(argv, cwd=good.parent, env=environment, preexec_fn=heed_ctrl_c, **pipes)


def test_closed_pipe_is_quiet(good):
    with start_long_scan(good, "--format", "json") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 128 + signal.SIGPIPE


def test_ctrl_c_keeps_finished_results(good):
    saved = good.parent / "r.jsonl"
    with start_long_scan(good, "-o", saved) as process:
        while process.poll() is None and not (saved.exists() and b'"kind": "subject"' in saved.read_bytes()):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b"elfconform: interrupted\n"
    assert process.returncode == 130
    assert {line["kind"] for line in json_lines(saved.read_text())} == {"run", "subject"}


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["check", "x", "--only", "sfram"], "did you mean 'sframe'"),
        (["explain", "elf.header-readable"], "did you mean 'elf.headers-readable'"),
        (["chek"], "did you mean 'check'"),
        (["check", "x", "--require", "sframe=200"], "from 0 to 100"),
        (["check", "x", "--for", "nobody"], "unknown consumer"),
    ],
)
def test_mistakes_get_a_hint(arguments, hint):
    done = elfconform(*arguments)
    assert done.returncode == 2
    assert hint in done.stderr


def test_rules_and_explain():
    listed = json_lines(elfconform("rules", "--format", "json").stdout)
    assert all(rule["id"] and rule["level"] and rule["source"] for rule in listed)
    assert listed[0]["title"] in elfconform("explain", listed[0]["id"]).stdout


def test_settings_file(good, damaged):
    settings = good.parent / "elfconform.toml"
    settings.write_bytes(b'\xef\xbb\xbfonly = ["elf"]\r\n[check]\r\nformat = "json"\r\n')
    [subject] = json_lines(elfconform("check", good, cwd=good.parent).stdout, "subject")
    assert {result["rule"].partition(".")[0] for result in subject["results"]} == {"elf"}
    assert elfconform("check", good, "--format", "text", cwd=good.parent).stdout.startswith("1 file")
    settings.write_text('fail_on = "warning"\n')
    assert "did you mean 'fail-on'" in elfconform("check", good, cwd=good.parent).stderr


def rule_that_yields(*findings, **details):
    return file_rule("gabi.example", Level.WARNING, practice("a test"), **details)(lambda file: iter(findings))


def judged(rule, path, **options):
    return judge_file([rule], File("f", Elf.open(path), Options(**options)))


def test_rule_that_examined_nothing_gives_no_result(good):
    assert judged(rule_that_yields(ok(0)), good) == []


def test_one_cause_gives_one_result(good):
    findings = [ok(5), *(fail(f"place {n}", cause="a") for n in range(20)), fail("other", cause="b"), not_checked("x")]
    results = judged(rule_that_yields(*findings), good)
    assert [(r.outcome, r.cause, r.count, r.examined) for r in results] == [
        ("fail", "a", 20, 27),
        ("fail", "b", 1, 27),
        ("not-checked", "", 1, 27),
    ]
    assert results[0].places[:2] == ["place 1", "place 2"]


def test_for_raises_only_that_consumers_findings(good):
    rule = rule_that_yields(fail("m"), fail("n", cause="other", consumers=["gdb"]), consumers=("perf", "bcc"))
    assert [result.level for result in judged(rule, good, consumers=frozenset({"perf"}))] == ["error", "warning"]


def test_exception_in_a_rule_loses_no_other(good):
    broken = file_rule("gabi.broken", Level.ERROR, practice("a test"))(lambda file: [ok(1 // 0)])
    results = judge_file([broken, rule_that_yields(ok())], File("f", Elf.open(good)))
    assert [result.outcome for result in results] == ["internal-error", "pass"]


def test_sites_are_run_under_a_limit_on_address_space(tmp_path):
    (tmp_path / "program").write_bytes(seed_bytes(Seed("jumplabel/executable")))
    command = f"ulimit -v 900000; exec {sys.executable} -m conformance check --format json {tmp_path}/program"
    [subject, *_] = json_lines(output_of("sh", "-c", command, cwd=ROOT), "subject")
    assert ("jumplabel.patch-round-trip", "pass") in [(r["rule"], r["outcome"]) for r in subject["results"]]


@pytest.mark.parametrize("format_", ["text", "markdown"])
def test_one_cause_in_many_files_prints_once(tmp_path, format_):
    for number in range(30):
        (tmp_path / f"cut{number}").write_bytes(b"\x7fELF")
    printed = elfconform("check", tmp_path, "--format", format_).stdout
    assert (printed.count("elf.headers-readable"), printed.count("/cut")) == (1, 4)
    assert ("30 files in all" if format_ == "text" else "and 26 more") in printed
    assert elfconform("check", tmp_path, "-v").stdout.count("/cut") == 30
