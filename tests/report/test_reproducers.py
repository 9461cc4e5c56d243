"""Each catalogued fault's bug report, run as its reader would run it: with plain tools, and nothing of ours."""

import functools
import os
import re
import shlex
import subprocess

import pytest

from conformance.cases.loading import load_cases
from conformance.engine.executor import LocalProcesses
from conformance.engine.shards import Work
from conformance.jobs.run.matrix import run_matrix
from conformance.jobs.run.plan import Settings
from conformance.jobs.run.preparing import plan_run, targets_named
from conformance.model.faults import known_faults
from conformance.model.history import history
from conformance.model.vocabulary import Blame
from conformance.places import cache_folder
from conformance.report.bug_report import bug_report
from conformance.report.digest import Digest
from conformance.report.faults import faults_in
from conformance.toolchains.manifest import pinned_toolchains
from tests.support import binutil, compiler_with, pinned, program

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
    defect = fault.defect
    named = {"linker": ["gnu-ld-2.46.1"], "assembler": [defect.assembler] if defect.assembler else []}
    plan = plan_run(
        [cases()[defect.case]], named | {fault.blame: [tool]}, targets_named([defect.target]), Settings(), gated=True
    )
    plan.cells = plan.cells[-1:]
    return Digest.of(run_matrix(plan, Settings(), Work(LocalProcesses(1)))), plan.cells[0].toolchain


def pasted(report, toolchain, folder):
    """The tools are on PATH under their plain names."""
    (folder / "bin").mkdir(parents=True)
    (folder / "work").mkdir()
    commands = {"as": toolchain.assembler.argv, "ld": (toolchain.linker or toolchain.assembler).argv}
    # A readelf knows the SFrame of its own release.
    own = toolchain.assembler.argv[0].removesuffix("as") + "readelf"
    commands["readelf"] = [own if os.path.exists(own) else binutil("readelf")]
    for name, argv in commands.items():
        (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        (folder / "bin" / name).chmod(0o755)
    script = re.search(r"(?s)```sh\n(.*)```", report)[1]
    environment = {"PATH": os.pathsep.join((str(folder / "bin"), "/usr/bin", "/bin"))}
    return subprocess.run("sh", input=script, cwd=folder / "work", env=environment, capture_output=True, text=True)


def is_sound(cell, fault):
    if cell.outcome == "unsupported" or (cell.linker and fault.blame is Blame.ASSEMBLER):
        return False
    return not any(result.outcome.is_finding and result.blame is fault.blame for result in cell.results)


def parameter(fault):
    needs_old_release = DEFAULT.isdisjoint(affected(fault))
    return pytest.param(fault, id=fault.id, marks=[pytest.mark.slow] if needs_old_release else [])


@pytest.mark.parametrize("fault", [parameter(fault) for fault in known_faults().values()])
def test_the_reproducer_fails_exactly_where_the_suite_finds_the_fault(fault, tmp_path):
    if "+static" in fault.defect.case:
        compiler_with("aarch64-linux-gnu-g++", "libc.a", "libstdc++.a")
        program("qemu-aarch64")
    buggy = next(name for name in sorted(affected(fault), key=lambda name: name not in DEFAULT))
    if not buggy.endswith("-newest"):
        pinned(buggy)
    digest, toolchain = run_case(fault, buggy)
    [found] = [one for one in faults_in(digest) if one.id == fault.id]
    report = bug_report(digest, found)
    assert str(cache_folder()) not in report
    assert not re.search(r"(?<![\w:/}])/(root|home|tmp|opt)/", report)
    done = pasted(report, toolchain, tmp_path / "buggy")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "The fault is there."), done.stderr
    # A tool in whose cell the suite finds nothing must pass.
    for other in NEWEST[fault.blame][fault.defect.target != "x86_64" :]:
        digest, toolchain = run_case(fault, other)
        [cell] = digest.cells()
        if is_sound(cell, fault):
            done = pasted(report, toolchain, tmp_path / other)
            assert done.returncode == 0, (other, done.stdout, done.stderr)


def test_each_entry_names_a_case_and_a_release_that_has_it():
    for fault in known_faults().values():
        assert fault.defect.target in cases()[fault.defect.case].targets, fault.id
        assert affected(fault), f"{fault.id}: ./nox -s history"
        assert fault.blame in (Blame.LINKER, Blame.ASSEMBLER)
    assert history().faults.keys() == known_faults().keys()


def test_the_newest_releases_have_no_fault_outside_the_catalogue():
    assert {product: counts[-1] for product, counts in history().unlisted.items() if counts[-1]} == {}
