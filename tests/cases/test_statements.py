"""Cases that state their own result."""

import re

import pytest

from tests.support import ROOT, elfconform, json_lines, pinned, program
from tests.support.wrappers import FAITHFUL, script

EXITS_WITH_3 = """#--- main.s
    .include "prelude.inc"
    function _start
    call_to three
    exit_with_result
    end_function _start
    constant_function three, 3
    constant_function unused, 4
    .section .stamp,"a",%progbits
    .ascii "<STAMP>"
"""
DIES = "#--- main.s\n    .globl _start\n_start: ud2\n"
LINK = '"ld --gc-sections main.o -o out"'


def run(folder, *steps, source=EXITS_WITH_3, header="", linker="gnu-ld-2.46.1"):
    text = f'# /// case\n# title = "Mine"\n# steps = [{", ".join(steps)}]\n# {header}\n# ///\n{source}'
    (folder / "mine.case").write_text(text)
    pinned("gnu-ld-2.46.1")
    tools = ("--linker", linker, "--assembler", "gnu-as-2.46.1")
    done = elfconform("run", "--cases", folder / "mine.case", *tools, "--format", "json")
    return done, [line for line in json_lines(done.stdout, "subject") if "case" in line]


def causes(cell):
    return {result["cause"] for result in cell["results"] if result["outcome"] == "fail"}


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ('{ run = "out", status = 3, stdout = "" }', set()),
        ('{ run = "out" }', {"status"}),
        ('"run out"', {"status"}),
        ('{ run = "out", status = 3, stdout = "hello" }', {"stdout"}),
        ('{ in = "out", kept = ["three", ".text"], gone = ["unused", ".stamp", "<STAMP>"] }', set()),
        ('{ in = "out", kept = ["<STAMP>"] }', {"lost"}),
        ('{ in = "out", gone = ["three"] }', {"kept"}),
    ],
)
def test_statements_decide(tmp_path, statement, expected):
    done, [cell] = run(tmp_path, LINK, statement)
    assert (causes(cell), done.returncode) == (expected, int(bool(expected)))


@pytest.mark.parametrize("step", ['"run out"', '{ run = "out" }'])
@pytest.mark.parametrize("source", [DIES, EXITS_WITH_3], ids=["dies", "exits with 3"])
def test_a_failing_program_is_no_pass_whatever_the_rules(tmp_path, step, source):
    done, [cell] = run(tmp_path, LINK, step, source=source, header='rules = ["elf.contents-readable"]')
    assert cell["outcome"] in ("fail", "crash")
    assert done.returncode == 1


def test_general_rules_add_an_error_to_true_statements(tmp_path):
    wrong_entry = script(tmp_path, f'case "$*" in *main.o*) set -- "$@" -e three;; esac\n{FAITHFUL}')
    _, [cell] = run(tmp_path, LINK, '{ in = "out", kept = ["three"] }', linker=wrong_entry)
    outcomes = {result["rule"]: result["outcome"] for result in cell["results"]}
    assert (outcomes["program.contents-as-stated"], cell["outcome"]) == ("pass", "fail")


@pytest.mark.parametrize(
    ("step", "header", "complaint"),
    [
        ('{ run = "out", status = "3" }', "", "status"),
        ('{ run = "out", stout = "" }', "", "stout"),
        ('{ run = "" }', "", "not a role followed by arguments"),
        ('{ run = "absent" }', "", "no earlier step makes"),
        ('{ in = "out" }', "", "neither kept nor gone"),
        ('{ in = "absent", kept = ["three"] }', "", "no step makes"),
        ('{ in = "out", kept = [3] }', "", "kept"),
        ('{ walk = "out" }', "", "the key run"),
        ('"run out"', 'vary = ["gcc"]', "variation"),
        ('"run out"', 'vary = ["static"]', "cc-ld"),
    ],
)
def test_a_bad_step_names_the_file_and_the_cause(tmp_path, step, header, complaint):
    done, _ = run(tmp_path, LINK, step, header=header)
    assert done.returncode == 2
    assert re.search(f"mine.case: .*{complaint}", done.stderr + done.stdout)


def test_the_example_of_the_manual_passes(tmp_path):
    program("cc")
    [example] = re.findall(r"(?s)```c\n(.*?)```", (ROOT / "docs/cases.md").read_text())
    (tmp_path / "my.case").write_text(example)
    done = elfconform("run", "--cases", tmp_path / "my.case", "--linker", pinned("lld-22"), "--format", "json")
    [cell] = [line for line in json_lines(done.stdout, "subject") if "case" in line]
    assert [result["outcome"] for result in cell["results"]] == ["pass"] * 3
