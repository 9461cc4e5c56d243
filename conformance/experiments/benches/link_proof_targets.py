"""The link proof on the targets that few people test. Each program is run too, as a second witness."""

import contextlib
import functools
import itertools
import os
import random
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from conformance.arch import targets
from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs import scripted_links
from conformance.experiments.inputs.cross_tools import unstable_emulator, unstable_tools
from conformance.experiments.inputs.real_links import PATIENT, Program, Workshop, linkers_for
from conformance.experiments.planting import PROOF, SoundLink
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.options import Options
from conformance.model.records import Measurement
from conformance.model.vocabulary import Level, Outcome
from conformance.toolchains import debian
from conformance.toolchains.process import ToolDied, run_tool

_FAULTS = 6
"""Of each kind, in each link. Firmware has few links, and so gets ten times as many."""
_Counts = Counter[str | tuple[str, str]]


class _Setting(NamedTuple):
    target: str
    flags: tuple[str, ...] = ()
    emulator_flags: tuple[str, ...] = ()
    new_emulator: bool = False
    new_compiler: bool = False


_SETTINGS = {
    "Thumb-2": _Setting("arm"),
    "Arm": _Setting("arm", ("-marm",)),
    "Power8": _Setting("ppc64le"),
    "Power10": _Setting("ppc64le", ("-mcpu=power10",), ("-cpu", "power10")),
    # QEMU 7.2 is 4 GiB off for a larl that reaches back over 2 GiB, as gold's does to an undefined weak symbol.
    "s390x": _Setting("s390x", new_emulator=True),
    "LoongArch": _Setting("loongarch64", new_emulator=True, new_compiler=True),
}


class _Job(NamedTuple):
    setting: str
    linker: str
    folder: Path
    argv: list[str]
    emulation: list[str]
    """It takes the program as its last argument."""
    prints: str
    driver: str | None = None
    """For a library: what makes a program of it."""
    faults: int = _FAULTS


def _hosted(bench: Bench, name: str, setting: _Setting) -> Iterator[_Job]:
    folder, target = bench.folder / name, targets()[setting.target]
    root = unstable_tools(target, folder / "bin") if setting.new_compiler else Path("/usr", target.triple)
    path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    emulator = str(unstable_emulator(target)) if setting.new_emulator else shutil.which(f"qemu-{target.name}")
    if not emulator:
        raise debian.Unavailable(f"qemu-{target.name} is not installed")
    workshop, emulation = Workshop(folder, setting.flags, path), [emulator, *setting.emulator_flags, "-L", str(root)]
    for language, kind in itertools.product(("C",) if bench.quick else ("C", "C++"), ("static", "PIE", "shared")):
        for number, (linker, command) in enumerate(linkers_for(bench, target.name, path)):
            program = Program(target.name, language, kind, ("plain", "GC")[(number + len(kind)) % 2])
            driver = workshop.driver(program) if kind == "shared" else None
            if words := workshop.link_words(program):
                # mold cannot read the scripts that GCC 16 has for these.
                words = [word.removesuffix("_asneeded") for word in words]
                yield _Job(name, linker, folder, [*command, *words], emulation, "\n", driver)


def _firmware(bench: Bench, name: str) -> Iterator[_Job]:
    board = scripted_links.BOARDS[name]
    link = scripted_links.firmware_link(bench.folder / name, board)
    for linker, command in [("host-ld.bfd", [link.gnu_ld]), *linkers_for(bench, "x86_64")[1:]]:
        emulation = board.emulation(Path())[:-1]
        argv, prints = [*command, *link.words], scripted_links.FIRMWARE_PRINTS
        yield _Job(name, linker, link.folder, argv, emulation, prints, faults=10 * _FAULTS)


def _runs(job: _Job, output: Path) -> bool:
    if job.driver:
        library, output = output, output.with_name("program")
        run_tool([job.driver, str(library), "-o", str(output)], output.parent, PATIENT)
    try:
        done = run_tool([*job.emulation, str(output)], output.parent, PATIENT, is_program=True)
    except ToolDied:
        return False
    return not done.status and job.prints in done.stdout + done.output


def _measured(bench: Bench, job: _Job) -> _Counts:
    """Nothing for a link that its linker refuses."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch, contextlib.chdir(job.folder):
        output = Path(scratch, "out")
        argv = [*job.argv, "-o", str(output)]
        if run_tool(argv, job.folder, PATIENT).status:
            return Counter()
        link = RealLink(Invocation.of(argv))
        subject, sound = link.judge(Options(), PROOF), SoundLink(link)
        failed = [one for one in subject.results if one.outcome in (Outcome.FAIL, Outcome.INTERNAL_ERROR)]
        errors = {(job.linker, f"{one.rule}/{one.cause}") for one in failed if one.level is Level.ERROR}
        dice, runs = random.Random(f"{job.setting} {job.linker} {job.argv[-3:]}"), _runs(job, output)
        bits = [*sound.function_bits(dice, job.faults), *sound.relocated_bits(dice, job.faults)]
    counts: _Counts = Counter(subject.coverage["relocations"])
    counts.update(links=1, ran=runs, unexplained=not runs and not errors, faults=len(bits))
    counts.update(refuted=sum(sound.refutes(sound.flipped(bit)) for bit in bits))
    counts.update(errors)
    return counts


@benchmark("link-proof-targets", slow=True)
def link_proof_targets(bench: Bench) -> Iterator[Measurement]:
    """What is proved and refuted on Arm, ppc64le, s390x, LoongArch and RV32, and whether those programs run."""
    sources = {name: _hosted(bench, name, setting) for name, setting in _SETTINGS.items()}
    sources |= {name: _firmware(bench, name) for name in ("Cortex-M0", "Cortex-M3", "RV32")}
    jobs: list[_Job] = []
    for name, source in itertools.islice(sources.items(), 1 if bench.quick else None):
        try:
            jobs += source
        except debian.Unavailable as error:
            yield Measurement("link-proof-targets.unavailable", None, note=f"{name} was not measured: {error}")
    if not jobs:
        raise CannotMeasure("there is no cross compiler")
    results = LocalProcesses(default_jobs()).map(functools.partial(_measured, bench), jobs, lambda _: Counter())
    settings: dict[str, _Counts] = defaultdict(Counter)
    linkers: dict[str, set[str]] = defaultdict(set)
    for job, counts in zip(jobs, results, strict=True):
        if counts:
            settings[job.setting].update(counts)
            linkers[job.setting].add(job.linker)
    for name, counts in settings.items():
        labels = {"code": name, "linkers": len(linkers[name]), **{key: counts[key] for key in ("links", "ran")}}
        labels |= {"failed unexplained": counts["unexplained"], "relocations": counts["total"]}
        yield Measurement("link-proof-targets.proved", 100 * counts["verified"] / counts["total"], "%", labels)
        labels = {"code": name, "faults": counts["faults"], "target": 99}
        yield Measurement("link-proof-targets.refuted", 100 * counts["refuted"] / counts["faults"], "%", labels)
        for linker, finding in sorted(key for key in counts if isinstance(key, tuple)):
            labels = {"code": name, "linker": linker, "error": finding}
            yield Measurement("link-proof-targets.error", counts[linker, finding], "links", labels)
