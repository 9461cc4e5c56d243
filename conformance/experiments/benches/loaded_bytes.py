"""Changes a bit that the linker made, runs the program, and if it misbehaves, asks whether the rules object."""

import functools
import itertools
import random
import shutil
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from conformance.arch import targets
from conformance.base import constants as c
from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs.real_links import KINDS, SOURCES, linkers_for, recorded_words
from conformance.experiments.planting import SoundLink
from conformance.formats.elf import Elf
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.records import Measurement
from conformance.model.vocabulary import Level
from conformance.toolchains import debian
from conformance.toolchains.process import ToolDied, run_tool

_CHANGES = 60
_SECONDS = 3
_MADE = (".interp", ".got", ".plt", ".iplt", ".eh_frame", ".note.gnu")
_NOT_MADE = (c.SHT_PROGBITS, c.SHT_NOBITS, c.SHT_NOTE, c.SHT_INIT_ARRAY, c.SHT_FINI_ARRAY, c.SHT_PREINIT_ARRAY)


class Toolset(NamedTuple):
    target: str
    libc: str
    driver: str
    language: str


class Built(NamedTuple):
    """The objects of a program, of which all but the first can be a library."""

    toolset: Toolset
    objects: list[str]
    arguments: list[str]


class Job(NamedTuple):
    built: Built
    kind: str
    binding: str
    linker: list[str]


class Change(NamedTuple):
    structure: str
    bit: int
    draws_a_finding: bool


# As C++, Lua raises its errors as exceptions.
TOOLSETS = (
    Toolset("x86_64", "glibc", "g++", "c++"),
    Toolset("x86_64", "musl", "musl-gcc", "c"),
    Toolset("aarch64", "glibc", "aarch64-linux-gnu-g++", "c++"),
)


def linker_made(elf: Elf) -> dict[str, range]:
    """The offsets of each such structure, as the file's own headers give them."""
    made = {
        "ELF header": range(elf.ehsize),
        "program headers": range(elf.phoff, elf.phoff + len(elf.segments) * elf.phentsize),
    }
    for one in elf.sections:
        if one.allocated and one.size and (one.type not in _NOT_MADE or one.name.startswith(_MADE)) and one.has_bytes:
            made[one.name] = range(one.offset, one.offset + one.size)
    return made


def _lua(bench: Bench, tree: Path, toolset: Toolset) -> Built | None:
    folder = bench.folder / toolset.driver
    folder.mkdir()
    sources = [tree / "src/lua.c", *(one for one in sorted(tree.glob("src/l*.c")) if one.stem not in ("lua", "luac"))]
    flags = ["-O1", "-fPIC", "-DLUA_USE_POSIX", "-x", toolset.language]
    if not shutil.which(toolset.driver):
        return None
    run_tool([toolset.driver, *flags, "-c", *map(str, sources)], folder, replace(bench.limits, timeout=300))
    return Built(toolset, [str(folder / f"{one.stem}.o") for one in sources], [str(SOURCES / "exercise.lua")])


def _behaviour(bench: Bench, built: Built, folder: Path) -> tuple[int, str] | None:
    """None if it hangs or floods."""
    target = targets()[built.toolset.target]
    emulator = [] if target.name == "x86_64" else [f"qemu-{target.name}", "-L", f"/usr/{target.triple}"]
    limits = replace(bench.limits, timeout=_SECONDS, environment={"LD_LIBRARY_PATH": str(folder)})
    try:
        done = run_tool(["env", *emulator, "./program", *built.arguments], folder, limits)
    except ToolDied:
        return None
    return done.status, done.output


def harmful_changes(bench: Bench, job: Job) -> list[Change]:
    built, kind, binding, linker = job
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        folder = Path(name)

        def link(output: str, *options: str) -> list[str] | None:
            words = recorded_words([built.toolset.driver, *options, "-lm", "-pthread", f"-Wl,-z,{binding}"], folder)
            argv = [*linker, *(words or ()), "-o", str(folder / output)]
            return None if not words or run_tool(argv, folder, bench.limits).status else argv

        if kind == "shared":
            argv = link("libparts.so", "-shared", *built.objects[1:])
            is_made = argv and link("program", built.objects[0], f"-L{folder}", "-lparts")
        else:
            is_made = argv = link("program", KINDS[kind][0], *built.objects)
        if not argv or not is_made or not (sane := _behaviour(bench, built, folder)) or sane[0]:
            return []
        sound, output = SoundLink(RealLink(Invocation.of(argv)), Level.WARNING), Path(argv[-1])
        made, dice = (
            linker_made(Elf(sound.clean)),
            random.Random(f"{built.toolset} {kind} {binding} {Path(linker[0]).name}"),
        )
        changes = []
        for structure in dice.choices(list(made), k=_CHANGES // (6 if bench.quick else 1)):
            bit = 8 * dice.choice(made[structure]) + dice.randrange(8)
            output.write_bytes(damaged := sound.flipped(bit))
            if _behaviour(bench, built, folder) != sane:
                changes.append(Change(structure, bit - 8 * made[structure].start, sound.refutes(damaged)))
        return changes


def jobs_for(bench: Bench, builts: list[Built]) -> list[Job]:
    combinations = itertools.product(builts, KINDS, ("lazy", "now"))
    return [
        Job(built, kind, binding, argv)
        for built, kind, binding in combinations
        for _, argv in linkers_for(bench, built.toolset.target)
        # Nothing is bound lazily there.
        if binding == "now" or (kind != "static" and built.toolset.libc != "musl")
    ]


@benchmark("loaded-bytes", slow=True)
def loaded_bytes(bench: Bench) -> Iterator[Measurement]:
    """How many one-bit changes of the linker's own bytes draw a finding, of those that make Lua misbehave."""
    try:
        tree = debian.source_tree("lua5.4")
    except debian.Unavailable as error:
        raise CannotMeasure(str(error)) from None
    processes = LocalProcesses(default_jobs())
    builts = processes.map(functools.partial(_lua, bench, tree), TOOLSETS[: 1 if bench.quick else None], lambda _: None)
    jobs = jobs_for(bench, list(filter(None, builts)))
    answers: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for job, changes in zip(
        jobs, processes.map(functools.partial(harmful_changes, bench), jobs, lambda _: []), strict=True
    ):
        answers[job.built.toolset.target, job.built.toolset.libc] += changes
        answers["all", "all"] += changes
    for (target, libc), changes in sorted(answers.items()):
        missed = ", ".join(f"{one.structure} bit {one.bit}" for one in changes if not one.draws_a_finding)
        labels = {"machine": target, "libc": libc, "changes": len(changes), "target": 98}
        if changes:
            share = 100 * statistics.mean(one.draws_a_finding for one in changes)
            yield Measurement("loaded-bytes.found", share, "%", labels, note="" if target == "all" else missed)
