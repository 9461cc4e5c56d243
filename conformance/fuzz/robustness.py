"""Fuzzing ourselves: damaged files through every rule, within limits of time and memory."""

import contextlib
import functools
import resource
import shutil
import signal
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, NoReturn

from conformance.arch import targets
from conformance.base.errors import UserError
from conformance.engine.judge import judge_link
from conformance.engine.selection import Selection
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.fuzz.mutation import Seed, mutators
from conformance.fuzz.witnesses import build_of, cell_of
from conformance.jobs.check.facts import Facts, judge_across_files
from conformance.jobs.check.inputs import Found
from conformance.jobs.check.scan import check_contents
from conformance.model.options import Options
from conformance.model.records import Result, Subject
from conformance.model.results_file import encode
from conformance.model.subjects import File, Link
from conformance.rules import consumers
from conformance.toolchains.process import CannotRun

CPU_SECONDS = 5.0
EXTRA_MEMORY = 2 << 30
"""Address space, of which the emulator reserves half."""
_EVERY_RULE = Selection(proposals=True)


class OutOfTime(BaseException):
    """Not an Exception, which a rule's guard would take for its own fault and go on."""


class Sample(NamedTuple):
    """A good file, with a link that it went into or came out of."""

    name: str
    area: str
    file: File
    link: Link | None

    @property
    def data(self) -> bytes:
        return self.file.elf.contents.whole()


@functools.cache
def samples() -> dict[str, list[Sample]]:
    """By area: every file of every mutator's case, also built for another target where there are tools for one."""
    found: dict[str, list[Sample]] = {}
    seeds = dict.fromkeys(replace(mutator.seed, file="") for mutator in mutators())
    for position, seed in enumerate(seeds):
        for one in (seed, *_abroad(seed, position)) if _can_be_built(seed) else ():
            build, area = build_of(one), one.case.partition("/")[0]
            for name, file in build.files.items():
                link = next((link for link in build.links if file in (link.output, *link.inputs)), None)
                found.setdefault(area, []).append(Sample(f"{one.case} {name} ({one.target})", area, file, link))
    return found


def _abroad(seed: Seed, position: int) -> Iterator[Seed]:
    others = [targets()[name] for name in cell_of(seed).case.targets if name != seed.target]
    others = [target for target in others if shutil.which(f"{target.triple}-ld")]
    if others:
        target = others[position % len(others)]
        foreign = Seed(seed.case, "", f"{target.triple}-ld", f"{target.triple}-as", target.name)
        with contextlib.suppress(UserError):
            if _can_be_built(foreign):
                yield foreign


def _can_be_built(seed: Seed) -> bool:
    try:
        build_of(seed)
    except CannotRun:
        return False
    return True


def check_everything(data: bytes) -> list[Result]:
    """What `check` does with every option on, beside a copy so that the rules across files have work."""
    options = Options(frozenset(consumers()), True, {"sframe": None}, recompute=True)
    subject = check_contents(Found("damaged", Contents(data), None), options, _EVERY_RULE)
    with contextlib.closing(Facts()) as facts:
        facts.add(subject)
        facts.add(replace(subject, subject="copy"))
        subjects = [subject, *judge_across_files(facts, options, _EVERY_RULE)]
    return _written([result for one in subjects for result in one.results])


def judge_link_with(sample: Sample, data: bytes) -> list[Result]:
    """The link rules, as if the sample's link had read or written `data` in its place."""
    link = sample.link
    try:
        file = File(sample.file.name, Elf(data), made_by=sample.file.made_by)
    except Malformed:
        return []
    if link is None:
        return []
    inputs = [file if one is sample.file else one for one in link.inputs]
    entries = tuple(one._replace(file=file) if one.file is sample.file else one for one in link.files.entries)
    output = file if link.output is sample.file else link.output
    changed = replace(link, inputs=inputs, files=replace(link.files, entries=entries), output=output, memo={})
    return _written(judge_link(_EVERY_RULE.rules(Link), changed))


def _written(results: list[Result]) -> list[Result]:
    """Raises if some evidence is no JSON value."""
    encode(Subject("damaged", results))
    return results


@contextlib.contextmanager
def bounded() -> Iterator[None]:
    """Raises `OutOfTime`, or makes an allocation raise MemoryError. CPU time, so that a busy host is no hang."""

    def stop(*_: object) -> NoReturn:
        raise OutOfTime

    import psutil

    handler, limits = signal.signal(signal.SIGPROF, stop), resource.getrlimit(resource.RLIMIT_AS)
    if limits[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + EXTRA_MEMORY, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)
