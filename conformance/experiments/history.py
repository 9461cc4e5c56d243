"""Runs the cases on every pinned release, and writes corpus/history.toml. For maintainers: `./nox -s history`."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from conformance.base.errors import UserError
from conformance.cases.case import Case
from conformance.cases.loading import load_cases
from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.engine.shards import Work
from conformance.jobs.run.matrix import run_matrix
from conformance.jobs.run.plan import Settings
from conformance.jobs.run.preparing import plan_run, targets_named
from conformance.model.expectations import release_number
from conformance.model.faults import KnownFault, known_faults
from conformance.model.history import ABSENT, PATH, PRESENT, UNTESTED
from conformance.model.products import release_of
from conformance.model.records import Record
from conformance.model.results_file import ResultsWriter
from conformance.model.vocabulary import Blame, Outcome
from conformance.report.digest import Digest
from conformance.report.faults import faults_in
from conformance.toolchains.manifest import pinned_toolchains
from conformance.toolchains.newest import NEWEST

_HEADING = """# Written by `./nox -s history`. Do not edit.
# Each fault has a character for each release of its product: x has it, . does not, ? cannot run its case.
"""
_NO_VERDICT = (Outcome.UNSUPPORTED, Outcome.NOT_CHECKED)


def _records(cases: list[Case], role: str, name: str, target: str) -> Iterator[Record]:
    named: dict[str, list[str]] = {"linker": [], "assembler": []} | {role: [name]}
    if role == "assembler":
        named["linker"] = ["gnu-ld-2.46.1"]
    settings = Settings(built_in=True)
    plan = plan_run(cases, named, targets_named([target]), settings, gated=True)
    return run_matrix(plan, settings, Work(LocalProcesses(default_jobs())))


def _jobs() -> Iterator[tuple[list[Case], str, str, str]]:
    """On x86-64 each linker gets every case that needs nothing of the host. Otherwise only the catalogue's run."""
    cases = load_cases()[0]
    portable = [case for case in cases if not case.uses_host]
    foreign = defaultdict(set)
    for defect in (one.defect for one in known_faults().values() if one.defect.target != "x86_64"):
        foreign[defect.target].add(defect.case)
    of_assemblers = {one.defect.case for one in known_faults().values() if one.blame is Blame.ASSEMBLER}
    assembling = [case for case in cases if case.id in of_assemblers or not case.links]
    for name, packaged in NEWEST.items():
        yield portable if packaged.role == "linker" else assembling, packaged.role, name, "x86_64"
        # Only GNU ld is built for one target.
        for target, ids in foreign.items() if not name.startswith("gnu") else ():
            yield [case for case in cases if case.id in ids], "linker", name, target
    for toolchain in pinned_toolchains().values():
        for name in toolchain.linkers if toolchain.serves("x86_64") else ():
            yield portable, "linker", name, "x86_64"
        for name, (target, ids) in itertools.product(toolchain.linkers, foreign.items()):
            # Any gold links for the same targets, whatever its package is for.
            if (pinned_toolchains()["gold-2.43"] if name.startswith("gold") else toolchain).serves(target):
                yield [case for case in cases if case.id in ids], "linker", name, target
        for name in toolchain.assemblers if toolchain.serves("x86_64") else ():
            yield assembling, "assembler", name, "x86_64"


def _run_all(folder: Path) -> dict[str, list[Path]]:
    """The results files of each tool. Those that are in `folder` already are kept, so that a run can go on."""
    files = defaultdict(list)
    for cases, role, name, target in _jobs():
        path = folder / f"{name}.{target}.jsonl"
        if not path.exists():
            print(name, target, flush=True)
            records = list(_records(cases, role, name, target))
            writer = ResultsWriter(path)
            writer.write(*records)
            writer.close()
        files[name].append(path)
    return files


def _state(fault: KnownFault, tools: list[str], digest: Digest, seen: set[str]) -> str:
    if fault.id in seen:
        return PRESENT
    for cell in digest.cells_of(fault.defect.case):
        # A linker that ignores an assembler's table leaves nothing of it to judge.
        tool = cell.linker or cell.assembler
        if tool in tools and cell.target == fault.defect.target and cell.outcome not in _NO_VERDICT:
            return ABSENT
    return UNTESTED


def _releases(folder: Path) -> dict[tuple[str, str], dict[str, list[Path]]]:
    """By product and release, oldest first: the files of each tool. GNU ld is a tool for each target."""
    releases: dict[tuple[str, str], dict[str, list[Path]]] = defaultdict(dict)
    for tool, paths in _run_all(folder).items():
        digest = Digest.load(paths)
        if digest.warnings:
            raise UserError(f"{paths[0]}: {digest.warnings[0]}")
        releases[digest.product_of(tool), release_of(digest.version_of(tool))][tool] = paths
    return dict(sorted(releases.items(), key=lambda item: (item[0][0], release_number(item[0][1]))))


def main(folder: Path) -> None:
    releases: dict[str, dict[str, str]] = defaultdict(dict)
    states: dict[str, str] = defaultdict(str)
    unlisted = defaultdict(list)
    for (product, release), files in _releases(folder).items():
        digest = Digest.load(path for paths in files.values() for path in paths)
        own = [fault for fault in faults_in(digest) if files.keys() & fault.tools]
        releases[product][release] = " ".join(files)
        unlisted[product].append(sum(not fault.known for fault in own))
        for fault in known_faults().values():
            if fault.product == product:
                states[fault.id] += _state(fault, list(files), digest, {one.id for one in own})
    counts = "".join(f"{product} = {numbers}\n" for product, numbers in unlisted.items())
    PATH.write_text(f"{_HEADING}{tomli_w.dumps({'releases': releases, 'faults': states})}\n[unlisted]\n{counts}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
