"""Each catalogued fault's bug report, run as its reader would run it: with plain tools, and nothing of ours."""

import functools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import lief
import pytest

from conformance.base.places import cache_folder
from conformance.cases.loading import load_cases
from conformance.engine.executor import LocalProcesses
from conformance.engine.shards import Work
from conformance.jobs.run.matrix import run_matrix
from conformance.jobs.run.plan import Settings
from conformance.jobs.run.preparing import plan_run, targets_named
from conformance.model.faults import known_faults
from conformance.model.history import history
from conformance.model.products import programs_of, title_of
from conformance.model.vocabulary import Blame
from conformance.report.bug_report import bug_report
from conformance.report.digest import Digest
from conformance.report.faults import faults_in
from conformance.toolchains.find import named_tool
from conformance.toolchains.manifest import pinned_toolchains
from tests.support import binutil, compiler_with, missing, pinned, program

DEFAULT = {name for one in pinned_toolchains().values() if one.default for name in (*one.linkers, *one.assemblers)}
NEWEST = {
    "linker": ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4"),
    "assembler": ("gnu-as-2.46.1", "gnu-as-2.45.1"),
}


@functools.cache
def cases():
    return {case.id: case for case in load_cases()[0]}


def affected(fault):
    """Newest first."""
    return history().tools(fault)[::-1]


def run_case(fault, tool):
    defect, role = fault.defect, "assembler" if fault.blame is Blame.ASSEMBLER else "linker"
    named = {"linker": ["gnu-ld-2.46.1"], "assembler": [defect.assembler] if defect.assembler else []}
    settings = Settings(full_cross=True)
    plan = plan_run(
        [cases()[defect.case]], named | {role: [tool]}, targets_named([defect.target]), settings, gated=True
    )
    plan.cells = plan.cells[-1:]
    return Digest.of(run_matrix(plan, settings, Work(LocalProcesses(1)))), plan.cells[0].toolchain


def programs(toolchain, digest):
    """Each tool by the name that its makers give it."""
    # A readelf knows the SFrame of its own release.
    own = toolchain.assembler.argv[0].removesuffix("as") + "readelf"
    commands = {"readelf": [own if os.path.exists(own) else binutil("readelf")], "python3": [sys.executable]}
    for tool in filter(None, (toolchain.assembler, toolchain.linker)):
        commands[programs_of(digest.product_of(tool.name))[-1]] = tool.argv
    return commands


def pasted(report, commands, folder, **variables):
    """The system's own tools, GNU ld among them, are on PATH too."""
    (folder / "bin").mkdir(parents=True)
    (folder / "work").mkdir()
    for name, argv in commands.items():
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    script = re.search(r"(?s)```sh\n(.*)```", report)[1]
    environment = {"PATH": os.pathsep.join((str(folder / "bin"), "/usr/bin", "/bin")), **variables}
    return subprocess.run("sh", input=script, cwd=folder / "work", env=environment, capture_output=True, text=True)


def report_of(fault, digest):
    [found] = [one for one in faults_in(digest) if one.id == fault.id]
    report = bug_report(digest, found)
    assert str(cache_folder()) not in report
    assert not re.search(r"(?<![\w:/}])/(root|home|tmp)/", report)
    return report


def assert_shows(done):
    if lacking := re.search(r"needs (ar|objdump)\.$", done.stdout):
        missing(lacking[1])
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "The fault is there."), done.stderr


def is_sound(cell, fault):
    if cell.outcome == "unsupported" or (cell.linker and fault.blame is Blame.ASSEMBLER):
        return False
    return not any(result.outcome.is_finding and result.blame is fault.blame for result in cell.results)


def parameter(fault):
    needs_old_release = DEFAULT.isdisjoint(affected(fault))
    return pytest.param(fault, id=fault.id, marks=[pytest.mark.slow] if needs_old_release else [])


OF_EDITORS = [fault for fault in known_faults().values() if fault.blame is Blame.POST_PROCESSOR]
WITH_HISTORY = [fault for fault in known_faults().values() if fault not in OF_EDITORS]


@pytest.mark.parametrize("fault", [parameter(fault) for fault in WITH_HISTORY])
def test_the_reproducer_fails_exactly_where_the_suite_finds_the_fault(fault, tmp_path):
    if "+static" in fault.defect.case:
        compiler_with("aarch64-linux-gnu-g++", "libc.a", "libstdc++.a")
        program("qemu-aarch64")
    buggy = next(name for name in sorted(affected(fault), key=lambda name: name not in DEFAULT))
    if not buggy.endswith("-newest"):
        pinned(buggy)
    digest, toolchain = run_case(fault, buggy)
    report, commands = report_of(fault, digest), programs(toolchain, digest)
    assert_shows(pasted(report, commands, tmp_path / "buggy"))

    variable, other = ("AS", "llvm-mc") if fault.blame is Blame.ASSEMBLER else ("LD", "lld-22")
    other = {"lld": "mold-2.40.4", "llvm-mc": "gnu-as-2.46.1"}.get(fault.product, other)
    stranger = [program(other)] if other == "llvm-mc" else named_tool(fault.blame, other).argv
    done = pasted(report, commands | {"stranger": stranger}, tmp_path / "stranger", **{variable: "stranger"})
    assert done.returncode == 125
    assert title_of(fault.product) in done.stdout.splitlines()[-1]

    # A tool in whose cell the suite finds nothing must pass.
    for other in NEWEST[fault.blame][fault.defect.target != "x86_64" :]:
        digest, toolchain = run_case(fault, other)
        [cell] = digest.cells()
        in_passing = [one for habit in digest.habits for one in habit.results if fault.defect.shows_as(one, cell.case)]
        if is_sound(cell, fault) and not in_passing:
            tool = toolchain.assembler if variable == "AS" else toolchain.linker
            commands = programs(toolchain, digest) | {"other": tool.argv}
            done = pasted(report, commands, tmp_path / other, ANY_TOOL="1", **{variable: "other"})
            lacks_the_format = "an assembler that writes SFrame version" in done.stdout
            assert done.returncode == (125 if lacks_the_format else 0), (other, done.stdout, done.stderr)


@pytest.mark.parametrize("fault", OF_EDITORS, ids=lambda fault: fault.id)
def test_a_post_processors_reproducer_agrees_with_the_suite(fault, tmp_path):
    """The host's release may have the fault or not."""
    program("gcc")
    if fault.product != "lief":
        program(fault.product)
    for linker in ("gnu-ld-2.46.1", "lld-22"):
        pinned(linker)
        digest, toolchain = run_case(fault, linker)
        if fault.id in [one.id for one in faults_in(digest)]:
            assert_shows(pasted(report_of(fault, digest), programs(toolchain, digest), tmp_path))
            return
    version = subprocess.getoutput(f"{fault.product} --version") if fault.product != "lief" else lief.__version__
    assert not any(f" {release}" in f" {version}" for release in fault.ruling.seen_in)


def test_a_script_does_not_take_gnu_ld_for_the_product_that_is_missing(tmp_path):
    fault = known_faults()["mold-common-symbol-too-small"]
    digest, toolchain = run_case(fault, "mold-2.40.4")
    gnu_ld = named_tool("linker", "gnu-ld-2.46.1").argv
    hidden = tmp_path / "utilities"
    hidden.mkdir()
    for path in Path("/usr/bin").iterdir():
        if "mold" not in path.name:
            (hidden / path.name).symlink_to(path)
    commands = {"as": toolchain.assembler.argv, "ld": gnu_ld}
    done = pasted(report_of(fault, digest), commands, tmp_path, PATH=f"{tmp_path / 'bin'}:{hidden}")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (
        125,
        "Nothing is known. This needs mold, on PATH or in $LD.",
    )


def test_each_entry_names_a_case_and_a_release_that_has_it():
    for fault in known_faults().values():
        assert fault.defect.target in cases()[fault.defect.case].targets, fault.id
        assert fault.ruling.seen_in if fault in OF_EDITORS else affected(fault), f"{fault.id}: ./nox -s history"
    assert history().faults.keys() == {fault.id for fault in WITH_HISTORY}


def test_the_newest_releases_have_no_fault_outside_the_catalogue():
    assert {product: counts[-1] for product, counts in history().unlisted.items() if counts[-1]} == {}
