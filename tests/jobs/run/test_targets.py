"""`run` for targets other than the host's."""

import os
import sys
from collections import Counter

import pytest

from conformance.arch import targets
from conformance.cases.loading import load_cases
from conformance.model.roles import Role
from tests.support import compiler_with, elfconform, json_lines, pinned, program

# LLD does not merge SFrame tables, so `unsupported` is its verdict on x86-64 too.
VERDICTS = ("pass", "fail", "observed", "crash", "unsupported")
PROGRAM = """# /// case
# title = "The macros that every target has"
# targets = ["any"]
# steps = ["ld main.o -o out", { run = "out", status = 5 }]
# ///
#--- main.s
    .include "prelude.inc"
    function _start
    probe start, ""
    call_to branch
    call_to onward
    exit_with_result
    end_function _start
    function branch
    static_branch key
    end_function branch
    function onward
    jump_to five
    end_function onward
    constant_function five, 5
    variable key, 0
    pointer five
    probe_base
"""


def cells(*arguments, **keywords):
    pinned("llvm-mc-22")
    done = elfconform("run", "--linker", pinned("lld-22"), *arguments, "--format", "json", **keywords)
    return [line for line in json_lines(done.stdout, "subject") if "case" in line]


@pytest.fixture
def bare_host(tmp_path):
    """An environment with no cross tool and no emulator on PATH."""
    (folder := tmp_path / "bin").mkdir()
    # These serve every target.
    for name in ("sh", "cp", "patchelf", "eu-strip", "llvm-strip"):
        (folder / name).symlink_to(program(name))
    return {"PATH": f"{folder}{os.pathsep}{os.path.dirname(sys.executable)}"}


@pytest.fixture
def case(tmp_path):
    (tmp_path / "mine.case").write_text(PROGRAM)
    return tmp_path / "mine.case"


@pytest.mark.parametrize("target", targets())
def test_the_prelude_makes_a_program_that_runs(case, target):
    program(f"qemu-{target}")
    [cell] = cells("--cases", case, "--target", target, "--assembler", "llvm-mc-22")
    assert {result["rule"]: result["outcome"] for result in cell["results"]} == {
        "program.builds": "pass",
        "program.runs-as-stated": "pass",
    }


def test_without_an_emulator_the_static_verdict_stands_and_says_so(case, bare_host):
    arguments = ("--cases", case, "--target", "riscv64", "--assembler", "llvm-mc-22")
    [cell] = cells(*arguments, env=bare_host)
    assert (cell["outcome"], cell["about"]["unrun"]) == ("pass", "there is no emulator for riscv64")
    text = elfconform("run", "--linker", pinned("lld-22"), *arguments, env=bare_host).stdout
    assert "1 judged without running the program" in text


def test_an_emulator_can_be_named(case, bare_host):
    arguments = ("--cases", case, "--target", "riscv64", "--assembler", "llvm-mc-22")
    [cell] = cells(*arguments, "--tool", f"run={program('qemu-riscv64')}", env=bare_host)
    assert [result["outcome"] for result in cell["results"]] == ["pass", "pass"]


def test_a_compiler_serves_as_the_assembler(case):
    [cell] = cells("--cases", case, "--target", "aarch64", "--assembler", f"{program('clang')} -c")
    assert cell["outcome"] == "pass"


def test_a_cpp_program_runs_under_qemu_user():
    compiler_with("aarch64-linux-gnu-g++", "libc.so", "libstdc++.so")
    program("qemu-aarch64")
    [cell] = cells("--target", "aarch64", "--only", "program/exception-across-objects+shared+gc")
    assert {result["rule"]: result["outcome"] for result in cell["results"]}["program.runs-as-stated"] == "pass"


@pytest.mark.slow
@pytest.mark.parametrize("target", ["aarch64", "riscv64"])
def test_most_assembly_cases_get_a_verdict_with_no_cross_tools(target, bare_host):
    written = [case for case in load_cases()[0] if "+" not in case.id and not case.proposal]
    assembly = [case for case in written if not any(s.name.endswith((".c", ".cc")) for s in case.sources)]
    assembly = [case for case in assembly if Role.CC_LD not in {command.role for command in case.commands}]
    # Some are about one other machine.
    assembly = [
        case for case in assembly if {"x86_64", target} & set(case.targets) and not case.id.startswith("program/")
    ]
    found = cells("--target", target, "--ignore", "program/*,*+*", env=bare_host)
    judged = {cell["case"] for cell in found if cell["outcome"] in VERDICTS}
    total = Counter(case.id.partition("/")[0] for case in assembly)
    got = Counter(case.id.partition("/")[0] for case in assembly if case.id in judged)
    # SFrame has no ABI for RISC-V.
    areas = [area for area in total if (area, target) != ("sframe", "riscv64")]
    assert {area: (got[area], total[area]) for area in areas if got[area] < 0.8 * total[area]} == {}
