"""Whether `link` and `run` catch linkers that have one realistic fault each."""

import functools
import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from conformance.cases.builder import Builder, Cell
from conformance.cases.loading import load_cases
from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.bugs.wrapper import Bug, bugs
from conformance.experiments.timing import OURS
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import cell_of
from conformance.jobs.run.matrix import judge_cell
from conformance.jobs.run.plan import Settings
from conformance.model.completeness import saved_records
from conformance.model.options import Options
from conformance.model.records import Measurement, Subject
from conformance.model.roles import Role
from conformance.model.vocabulary import Blame, Level
from conformance.toolchains.find import host_target
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import CannotRun, Limits

_PROBER = Prober(Limits())
Accusations = set[tuple[str, str]]
"""Rules and causes."""


@benchmark("injected-bugs", slow=True)
def injected_bugs(bench: Bench) -> Iterator[Measurement]:
    """Which of some linkers with one fault each are caught by `link`, and by `run` with the stock cases."""
    if host_target().name != "x86_64":
        raise CannotMeasure("the bugs are written for x86-64")
    hunt = functools.partial(_hunt, bench)
    for name, found in zip(bugs(), LocalProcesses(default_jobs()).map(hunt, bugs(), lambda _: {}), strict=True):
        one = bugs()[name]
        for command, rules in found.items():
            labels = {"bug": name, "command": command, "kind": "historical" if one.source else "invented"}
            labels |= {"fault": one.fault, "source": one.source}
            yield Measurement("injected-bugs.caught", int(bool(rules)), "", labels, note=", ".join(rules))


def _hunt(bench: Bench, name: str) -> dict[str, list[str]]:
    """By command, the rules that accuse the faulty linker and not the real one."""
    one = bugs()[name]
    stock = [case.id for case in load_cases()[0] if "x86_64" in case.targets and case.links and not case.proposal]
    default = {case.id for case in load_cases()[0] if not case.in_full_cross_only}
    family = one.specimen.partition("+")[0]
    # The likeliest first, since one catch is enough.
    cases = sorted(filter(default.__contains__, stock), key=lambda case: not case.startswith(family))
    cases = [case for case in cases if case.startswith(family) or not bench.quick]
    by_run = next(filter(None, (caught_by_run(one, case, bench.folder) for case in cases)), [])
    return {"link": caught_by_link(one, bench.folder), "run": by_run}


def caught_by_run(one: Bug, case: str, folder: Path) -> list[str]:
    sound, faulty = _cells(one, case, folder)
    found = _accused_in_cell(faulty)
    return sorted({rule for rule, _ in found - _accused_in_cell(sound)}) if found else []


def caught_by_link(one: Bug, folder: Path) -> list[str]:
    """Builds the bug's specimen with `elfconform link` in the linker's place. No program is run."""
    (before, good), (after, bad) = (_accused_by_link(cell, folder) for cell in _cells(one, one.specimen, folder))
    if good == bad:
        raise ValueError(f"{one.name} changes nothing in {one.specimen}")
    return sorted({rule for rule, _ in after - before})


def _cells(one: Bug, case: str, folder: Path) -> tuple[Cell, Cell]:
    sound = cell_of(Seed(case, linker=one.linker))
    assert sound.toolchain.linker
    script = folder / one.name
    if not script.exists():
        words = [sys.executable, "-m", "conformance.experiments.bugs", one.name, *sound.toolchain.linker.argv]
        script.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        script.chmod(0o755)
    return sound, _with_linker(sound, str(script))


def _with_linker(cell: Cell, *argv: str) -> Cell:
    assert cell.toolchain.linker
    return replace(cell, toolchain=replace(cell.toolchain, linker=replace(cell.toolchain.linker, argv=argv)))


def _accused_in_cell(cell: Cell) -> Accusations:
    judged = judge_cell(cell, Settings(), _PROBER, {})
    return set() if isinstance(judged, str) else _accusations([judged.subject, *judged.habits])


def _accused_by_link(cell: Cell, folder: Path) -> tuple[Accusations, list[bytes]]:
    """With the outputs."""
    assert cell.toolchain.linker
    with tempfile.TemporaryDirectory(dir=folder) as work:
        results = Path(work) / "results.jsonl"
        cell = _with_linker(cell, *OURS, "link", "-o", str(results), "--", *cell.toolchain.linker.argv)
        builder = Builder(cell, Path(work), _PROBER, Options(), {})
        try:
            for command in builder.commands():
                if command.role is not Role.RUN and builder.run(command).refused:
                    break
        except CannotRun as reason:
            raise CannotMeasure(str(reason)) from None
        subjects = [one for one in saved_records([results]) if isinstance(one, Subject)]
        return _accusations(subjects), [file.elf.contents.whole() for file in builder.build.files.values()]


def _accusations(subjects: Iterable[Subject]) -> Accusations:
    return {
        (result.rule, result.cause)
        for subject in subjects
        for result in subject.results
        # A wrapper that edits the output also spoils its build-id, which the real bug would not.
        if result.area != "buildid"
        and result.outcome.is_finding
        and result.blame is Blame.LINKER
        and result.level is not Level.NOTE
    }
