"""How much of links under real scripts is proved, and how many faults in them are refuted."""

import contextlib
import functools
import random
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from conformance.base import constants as c
from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs import scripted_links
from conformance.experiments.inputs.scripted_links import ScriptedLink
from conformance.experiments.planting import PROOF, SoundLink, is_serious
from conformance.formats.symbols import all_symbols
from conformance.fuzz.mutation import Edit
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.linkmodel.inputs.matching import GNU
from conformance.model.options import Options
from conformance.model.records import Measurement
from conformance.toolchains import debian
from conformance.toolchains.find import pinned_tool
from conformance.toolchains.process import run_tool

_FAULTS_OF_A_KIND = 6
_WITH_DEBUG_DATA = 8 << 20
"""A larger output gets half as many."""


class _Outcome(NamedTuple):
    verified: int
    total: int
    findings: list[str]
    refuted: list[tuple[str, bool]]


def _code_bytes(sound: SoundLink, dice: random.Random, count: int) -> Iterator[bytes]:
    return map(sound.flipped, sound.function_bits(dice, count))


def _relocated_fields(sound: SoundLink, dice: random.Random, count: int) -> Iterator[bytes]:
    return map(sound.flipped, sound.relocated_bits(dice, count))


def _script_symbols(sound: SoundLink, dice: random.Random, count: int) -> Iterator[bytes]:
    elf, script = sound.model.output.elf, sound.model.request.script
    defined = {one.name for file in sound.link.inputs for one in all_symbols(file.elf) if one.defined}
    assigned = script.assigned | (script.provided - defined)
    symbols = [one for one in all_symbols(elf) if one.name in assigned and one.defined]
    for symbol in dice.sample(symbols, min(count, len(symbols))):
        edit, [table] = Edit(sound.clean, dice.randint), elf.sections_of_type(c.SHT_SYMTAB)
        field = table.offset + symbol.index * table.entry_size + elf.word_size
        edit.add_to_number(field, elf.word_size, dice.choice([-1, 1]) << dice.randrange(13))
        yield bytes(edit.data)


def _load_addresses(sound: SoundLink, dice: random.Random, count: int) -> Iterator[bytes]:
    elf = sound.model.output.elf
    stored = [one for one in elf.sections if one.allocated and one.has_bytes and one.size]
    loads = [load for load in elf.loads if any(0 <= one.offset - load.offset < load.file_size for one in stored)]
    for load in dice.choices(loads, k=count if loads else 0):
        edit = Edit(sound.clean, dice.randint)
        edit.set_segment(load, "p_paddr", load.physical_address + (dice.choice([-1, 1]) << dice.randrange(2, 17)))
        yield bytes(edit.data)


def _exchanges(
    relink: Callable[[str, str], bytes | None], sound: SoundLink, dice: random.Random, count: int
) -> Iterator[bytes]:
    """The linker is given a script that takes one section before its neighbour, so all else agrees with that."""
    inputs, placement, takers = sound.model.inputs, sound.model.placement, sound.model.request.script.takers
    rows = placement.in_order(placement.certain & ~inputs.mergeable & inputs.allocated)[0]
    earlier, later, taker = rows[:-1], rows[1:], inputs.matching.taker[GNU]
    # The manual does not say in which order a search takes the members of an archive.
    is_ordered = (inputs.file[earlier] == inputs.file[later]) | ~inputs.lazy[inputs.file[[earlier, later]]].any(axis=0)
    candidates = later[(taker[earlier] == taker[later]) & (taker[later] >= 0) & is_ordered].tolist()
    for section in inputs.select(np.array(dice.sample(candidates, min(count, len(candidates))), np.int64)):
        description = takers[taker[section]].description
        name, _, line = description.where.rpartition(":")
        if not Path(name).is_file():
            continue
        lines = Path(name).read_text().split("\n")
        file = Path(section.file.name.rpartition("!")[2]).name
        start = max(lines[int(line) - 1].find(description.text[:6]), 0)
        own = lines[int(line) - 1]
        lines[int(line) - 1] = f"{own[:start]} *{file}({section.name}) {own[start:]}"
        if (damaged := relink(name, "\n".join(lines))) and damaged != sound.clean:
            yield damaged


def _outcome(bench: Bench, job: tuple[ScriptedLink, str]) -> _Outcome | None:
    link, linker = job
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch, contextlib.chdir(link.folder):
        output = Path(scratch, "out")
        words = link.words if linker == link.gnu_ld else link.words_for_lld
        argv = [linker, *words, "-o", str(output)]

        def relink(script: str, text: str) -> bytes | None:
            (changed := Path(scratch, "changed.ld")).write_text(text)
            other = [word.replace(script, str(changed)) for word in argv]
            return None if run_tool(other, link.folder, bench.limits).status else output.read_bytes()

        if run_tool(argv, link.folder, bench.limits).status:
            return None
        subject = RealLink(Invocation.of(argv)).judge(Options(), PROOF)
        sound = SoundLink(RealLink(Invocation.of(argv)))
        planters: dict[str, Callable[[SoundLink, random.Random, int], Iterator[bytes]]] = {
            "a code byte": _code_bytes,
            "a relocated field": _relocated_fields,
            "a script's symbol": _script_symbols,
            "a load address": _load_addresses,
            "two sections exchanged": functools.partial(_exchanges, relink),
        }
        dice, count = (
            random.Random(" ".join(link.words[-3:])),
            _FAULTS_OF_A_KIND >> (len(sound.clean) > _WITH_DEBUG_DATA),
        )
        refuted = [
            (kind, sound.refutes(damaged))
            for kind, plant in planters.items()
            for damaged in (plant(sound, dice, count) if sound.model.output.elf.linked else ())
        ]
    relocations = subject.coverage["relocations"]
    findings = [f"{one.rule}/{one.cause}" for one in subject.results if is_serious(one)]
    return _Outcome(relocations["verified"], relocations["total"], findings, refuted)


@benchmark("scripts", slow=True)
def scripts(bench: Bench) -> Iterator[Measurement]:
    """The share proved, and of planted faults refuted, in a kernel, firmware and programs under their scripts."""
    try:
        links = [scripted_links.firmware_link(bench.folder / "firmware", scripted_links.BOARDS["RV64"])]
        links += scripted_links.default_script_links(bench.folder)
    except debian.Unavailable as error:
        raise CannotMeasure(str(error)) from None
    for name in () if bench.quick else scripted_links.PROJECTS:
        try:
            links += scripted_links.project_links(name)
        except debian.Unavailable as error:
            yield Measurement("scripts.unavailable", None, note=f"{name} was not measured: {error}")
    lld = pinned_tool("linker", "lld-22")
    assert lld
    jobs = [(link, linker) for link in links for linker in (link.gnu_ld, lld.argv[0])]
    outcomes = LocalProcesses(default_jobs()).map(functools.partial(_outcome, bench), jobs, lambda _: None)
    groups: dict[tuple[str, str], list[_Outcome]] = defaultdict(list)
    refuted: dict[str, list[bool]] = defaultdict(list)
    for (link, linker), outcome in zip(jobs, outcomes, strict=True):
        if outcome:
            groups[link.project, "GNU ld" if linker == link.gnu_ld else lld.name].append(outcome)
            for kind, is_refuted in outcome.refuted:
                refuted[kind].append(is_refuted)
    for (project, linker), own in groups.items():
        verified, total = sum(one.verified for one in own), sum(one.total for one in own)
        findings = ", ".join(sorted({finding for one in own for finding in one.findings}))
        labels = {"project": project, "linker": linker, "links": len(own), "relocations": total, "findings": findings}
        yield Measurement("scripts.proved", 100 * verified / max(total, 1), "%", labels)
    for kind, answers in refuted.items():
        labels = {"fault": kind, "faults": len(answers), "target": 99}
        yield Measurement("scripts.refuted", 100 * statistics.mean(answers), "%", labels)
