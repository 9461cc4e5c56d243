"""The link proof on links with link-time optimisation."""

import functools
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs.lto_links import LtoLink, LtoProgram, lto_link, lto_programs
from conformance.experiments.inputs.real_links import PATIENT, linkers_for
from conformance.experiments.planting import PROOF, SoundLink, is_serious
from conformance.jobs.link.capturing import plan_for
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.options import Options
from conformance.model.records import Measurement
from conformance.toolchains.find import host_target
from conformance.toolchains.process import ToolDied, run_tool

_CROSS = "aarch64"
_FAULTS = 6
"""Of each kind, in each link."""


class _Job(NamedTuple):
    program: LtoProgram
    linker: str
    argv: list[str]
    link: LtoLink


def _jobs(bench: Bench) -> Iterator[_Job]:
    """Each compiler, language and linker once. The kinds of output take turns, and every other link collects."""
    kinds = defaultdict(list)
    for program in lto_programs([host_target().name] + [_CROSS] * (not bench.quick)):
        if not bench.quick or program.language == "C":
            kinds[program[:3]].append(program)
    for turn, programs in enumerate(kinds.values()):
        for number, (name, linker) in enumerate(linkers_for(bench, programs[0].target), turn):
            program = programs[number % (2 if programs[0].language == "Rust" else len(programs))]
            if link := lto_link(program, bench.folder):
                yield _Job(program, name, [*linker, *link.words, *["--gc-sections"] * (number // 2 % 2)], link)


def _links(argv: list[str], folder: Path, environment: dict[str, str]) -> bool:
    """A pinned linker may crash in a plugin that was built for the host's."""
    try:
        return not run_tool(argv, folder, replace(PATIENT, environment=environment)).status
    except ToolDied:
        return False


def _measured(bench: Bench, job: _Job) -> Counter[str | tuple[str, ...]]:
    """Nothing for a link that its linker cannot make, or in which it passes over the IR."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        output, environment = Path(name, "out"), job.link.environment
        argv = [f"-plugin-opt=-fresolution={name}/res" if "-fresolution=" in word else word for word in job.argv]
        argv += ["-o", str(output)]
        if not _links(argv, Path(name), environment):
            return Counter()
        plain, link = output.read_bytes(), replace(Invocation.of(argv), environment=environment)
        if plan := plan_for(link, lambda: Path(name)):
            output.unlink()
            captured = [argv[0], *plan.arguments(argv[1:], link.words)]
            run_tool(captured, Path(name), replace(PATIENT, environment=plan.environment(environment)))
            link.capture = plan.folder
        real = RealLink(link)
        subject, sound = real.judge(Options(), PROOF), SoundLink(real)
        if not any(one.file.ir for one in real.files.entries):
            return Counter()
        dice = random.Random(f"{job.program} {job.linker}")
        bits = [*sound.relocated_bits(dice, _FAULTS), *sound.function_bits(dice, _FAULTS)]
        counts: Counter[str | tuple[str, ...]] = Counter(subject.coverage["relocations"])
        counts.update(links=1, same=sound.clean == plain, captured=not subject.coverage.get("unread"), faults=len(bits))
        counts.update(refuted=sum(sound.refutes(sound.flipped(bit)) for bit in bits))
        counts.update({(job.linker, one.rule, one.cause, one.level) for one in subject.results if is_serious(one)})
    return counts


@benchmark("link-proof-lto", slow=True)
def link_proof_lto(bench: Bench) -> Iterator[Measurement]:
    """Whether capture changes a byte, and what is proved and refuted, for each compiler under each linker."""
    if not (jobs := list(_jobs(bench))):
        raise CannotMeasure("there is no compiler")
    results = LocalProcesses(default_jobs()).map(functools.partial(_measured, bench), jobs, lambda _: Counter())
    pairs: dict[tuple[str, str, str], Counter[str | tuple[str, ...]]] = defaultdict(Counter)
    for job, counts in zip(jobs, results, strict=True):
        if counts:
            pairs[job.program.target, job.program.compiler, job.linker].update(counts)
    for (target, compiler, linker), counts in pairs.items():
        labels = {"target": target, "compiler": compiler, "linker": linker, "links": counts["links"]}
        share = 100 * counts["verified"] / counts["total"]
        yield Measurement("link-proof-lto.pair", share, "%", labels | {"relocations": counts["total"]})
    whole = sum(pairs.values(), Counter())
    for name, part, of in (
        ("same-bytes", "same", "links"),
        ("captured", "captured", "links"),
        ("proved", "verified", "total"),
        ("refuted", "refuted", "faults"),
    ):
        yield Measurement(f"link-proof-lto.{name}", 100 * whole[part] / max(whole[of], 1), "%", {"of": whole[of]})
    for linker, rule, cause, level in sorted(key for key in whole if isinstance(key, tuple)):
        finding = {"linker": linker, "rule": rule, "cause": cause, "level": level}
        yield Measurement("link-proof-lto.finding", whole[linker, rule, cause, level], "links", finding)
