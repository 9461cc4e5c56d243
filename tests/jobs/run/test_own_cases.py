"""A user's case that cannot say anything is an error, and a linker that lacks an option is not accused."""

import re
import subprocess

import pytest

from tests.support import elfconform, json_lines, pinned
from tests.support.processes import COMMAND, ENVIRONMENT
from tests.support.wrappers import FAITHFUL, run_wrapper, script

MAIN = '.globl _start\n_start: ret\n.section .text.unused,"ax"\n.globl unused\nunused: .ascii "<NEVER-CALLED>"'
LINK = '"ld main.o -o out"'
UNKNOWN = "--wrap*|--whole-archive|--no-undefined|--version-script*"
YOUNG = f"for word; do case $word in {UNKNOWN}) exit 1;; esac; done\n{FAITHFUL}"


def write_case(folder, name, steps, source=MAIN, header=""):
    text = f'# /// case\n# title = "t"\n# steps = [{steps}]\n# {header}\n# ///\n#--- main.s\n{source}\n'
    (folder / "cases").mkdir(exist_ok=True)
    (folder / f"cases/{name}.s").write_text(text)


def run(folder, *options, linker="gnu-ld-2.46.1"):
    pinned("gnu-ld-2.46.1"), pinned("gnu-as-2.46.1")
    tools = (f"--linker={linker}", "--assembler=gnu-as-2.46.1")
    return elfconform("run", "--cases=cases", *tools, *options, cwd=folder)


def outcomes(done):
    return {cell["case"]: cell["outcome"] for cell in json_lines(done.stdout, "subject") if cell.get("case")}


def test_cases_that_cannot_say_anything(tmp_path):
    wrong = {
        "merged": (f'{LINK}, {{ in = "out", gone = [".text.unused"] }}', "section of another name"),
        "merged-kept": (f'{LINK}, {{ in = "out", kept = [".text.unused"] }}', "section of another name"),
        "typo": (f'{LINK}, {{ in = "out", gone = ["unusde"] }}', "no source or step makes"),
        "marker": (f'{LINK}, {{ in = "out", kept = ["<NEVER>"] }}', "no source or step makes"),
        "stripped": ('"ld -s main.o -o out", { in = "out", gone = ["unused"] }', "no symbol table"),
        "option": ('"ld --gc-sectoins main.o -o out"', "no tool builds it"),
        "tool": (f'{LINK}, "objcopy --absent out copy"', "no tool builds it"),
    }
    for name, (steps, _) in wrong.items():
        write_case(tmp_path, name, steps)
    write_case(tmp_path, "source", LINK, "rett")
    write_case(tmp_path, "judge", LINK, header='judge = ["outt"]')
    write_case(tmp_path, "undefined", LINK, ".globl _start\n_start: call absent")
    write_case(tmp_path, "good", LINK)
    done = run(tmp_path)
    said = dict(re.findall(r"cases/([\w-]+)\.s: (.*)", done.stderr))
    wanted = {name: words for name, (_, words) in wrong.items()} | {
        "source": "rett",
        "undefined": "with any linker",
        "judge": "judge names outt",
    }
    assert (done.returncode, set(said), "0 errors" in done.stdout) == (2, set(wanted), True)
    assert [name for name, words in wanted.items() if words not in said[name]] == []


def test_statements_that_can_be_seen(tmp_path):
    collects = '"ld --gc-sections main.o -o out"'
    write_case(tmp_path, "order", f'{LINK}, {{ in = "out", gone = ["unused"] }}, {collects}')
    write_case(
        tmp_path,
        "both",
        f'{LINK}, {{ in = "out", kept = ["unused"] }}, {collects}, {{ in = "out", gone = ["unused"] }}',
    )
    write_case(tmp_path, "collected", f'{collects}, {{ in = "out", gone = [".text.unused", ".plt", "__start_x"] }}')
    write_case(tmp_path, "by-strip", f'{LINK}, "strip out", {{ in = "out", gone = ["unused"] }}')
    found = outcomes(run(tmp_path, "--format=json"))
    assert found == {"order": "fail", "both": "pass", "collected": "pass", "by-strip": "pass"}


def test_a_linker_that_lacks_an_option(tmp_path):
    only = "gabi/wrap-and-defsym-lead-on,gabi/constructors-by-priority*"
    assert "fail" not in outcomes(run_wrapper(tmp_path, YOUNG, "--format=json", only=only)).values()
    write_case(
        tmp_path, "file", '"ld -shared --version-script v.map main.o -o out"', f"{MAIN}\n#--- v.map\n{{ local: *; }};"
    )
    refusal = '{ refuse = "ld -shared --no-undefined main.o -o out", twin = "ld -shared main.o -o twin" }'
    write_case(tmp_path, "refusal", refusal, "call absent@PLT")
    assert set(outcomes(run(tmp_path, "--format=json", linker="./wrapper")).values()) == {"unsupported"}
    # One that takes the option, and trips over this script, is at fault.
    script(tmp_path, f'case "$*" in *v.map*) exit 1;; esac\n{FAITHFUL}')
    assert outcomes(run(tmp_path, "--format=json", linker="./wrapper")) == {"file": "fail", "refusal": "pass"}


@pytest.mark.parametrize("refuses", [False, True])
def test_the_reproducer_of_an_own_case(tmp_path, refuses):
    write_case(tmp_path, "mine", '"ld --gc-sections main.o -o out", { in = "out", gone = ["unused"] }')
    fault = "exit 1" if refuses else 'exec "$LD" -u unused "$@"'
    faulty = script(tmp_path, f'case "$*" in *main.o*) {fault};; esac\n{FAITHFUL}')
    run(tmp_path, "-o", "r", linker=faulty)
    [found] = json_lines(elfconform("faults", "r", "--format=json", cwd=tmp_path).stdout)
    report = elfconform("faults", "r", "--show", found["id"], cwd=tmp_path).stdout
    (empty := tmp_path / "empty").mkdir()
    (empty / "elfconform").write_text(f'#!/bin/sh\nexec {" ".join(COMMAND)} "$@"')
    (empty / "elfconform").chmod(0o755)
    tools = {"AS": pinned("gnu-as-2.46.1"), "LD": pinned("gnu-ld-2.46.1"), "PATH": f"{empty}:{ENVIRONMENT['PATH']}"}
    for changed, status in (({"LD": str(faulty)}, 1), ({}, 0), ({"LD": "false"}, 125), ({"AS": "false"}, 125)):
        argv = ["sh", "-c", re.search(r"(?ms)^`{3,}sh\n(.*?)^```", report)[1]]
        assert subprocess.run(argv, cwd=empty, env=ENVIRONMENT | tools | changed, check=False).returncode == status
