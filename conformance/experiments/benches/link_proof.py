"""How much of real links the proof decides, how many faults it finds, and what it costs."""

import functools
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.experiments.bench import Bench, CannotMeasure, benchmark, median_of
from conformance.experiments.inputs.real_links import Program, Workshop, linkers_for, programs
from conformance.experiments.planting import PROOF, SoundLink, is_serious
from conformance.experiments.timing import OURS, peak_memory, ratio, wall_seconds
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.options import Options
from conformance.model.records import Measurement, Subject
from conformance.toolchains.find import choose_tools, host_target
from conformance.toolchains.process import run_tool

_TARGETS = ("x86_64", "aarch64", "i386", "riscv64")


class RealProgram(NamedTuple):
    program: Program
    linker: str
    argv: list[str]


def _real_programs(bench: Bench) -> list[RealProgram]:
    """Every program under every linker. Those that a linker cannot or will not link drop out later."""
    workshop = Workshop(bench.folder)
    found: list[RealProgram] = []
    for program in programs([host_target().name] if bench.quick else _TARGETS):
        if bench.quick and (program.language != "C" or program.variant not in ("GC, ICF, -g", "-s")):
            continue
        words = workshop.link_words(program)
        for name, linker in linkers_for(bench, program.target) if words else ():
            argv = [*linker, *(words or ()), "-o", str(bench.folder / f"out-{len(found)}")]
            found.append(RealProgram(program, name, argv))
    if not found:
        raise CannotMeasure("there is no compiler")
    return found


def _linked(bench: Bench, real: RealProgram) -> RealLink | None:
    return None if run_tool(real.argv, bench.folder, bench.limits).status else RealLink(Invocation.of(real.argv))


def _judged(bench: Bench, real: RealProgram) -> Subject | None:
    link = _linked(bench, real)
    subject = link.judge(Options(), PROOF) if link else None
    Path(real.argv[-1]).unlink(missing_ok=True)
    return subject


@benchmark("link-proof", slow=True)
def link_proof(bench: Bench) -> Iterator[Measurement]:
    """The share of relocations proved, and all findings, in real C, C++ and Rust programs under four linkers."""
    reals = _real_programs(bench)
    shares: dict[tuple[str, bool], list[tuple[int, int]]] = defaultdict(list)
    loaded: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    findings: Counter[tuple[str, str, str, str]] = Counter()
    subjects = LocalProcesses(default_jobs()).map(functools.partial(_judged, bench), reals, lambda _: None)
    for real, subject in zip(reals, subjects, strict=True):
        if subject:
            relocations = subject.coverage["relocations"]
            shares[real.program.target, real.program.stripped].append((relocations["verified"], relocations["total"]))
            loaded[real.program.target, real.program.stripped].update(subject.coverage.get("bytes", {}))
            findings.update({(real.linker, r.rule, r.cause, r.level) for r in subject.results if is_serious(r)})
    for (target, stripped), counts in shares.items():
        verified, total = map(sum, zip(*counts, strict=True))
        each = [100 * own / max(of, 1) for own, of in counts]
        labels = {"target": target, "stripped": stripped, "links": len(counts), "relocations": total}
        yield Measurement("link-proof.proved", 100 * verified / total, "%", labels, [min(each), max(each)])
        sizes = loaded[target, stripped]
        labels = {"target": target, "stripped": stripped, "links": len(counts), "bytes": sizes["total"]}
        yield Measurement("link-proof.bytes", 100 * sizes["verified"] / max(sizes["total"], 1), "%", labels)
    for (linker, rule, cause, level), count in sorted(findings.items()):
        yield Measurement(
            "link-proof.finding", count, "links", {"linker": linker, "rule": rule, "cause": cause, "level": level}
        )


def _refuted(bench: Bench, count: int, real: RealProgram) -> list[bool]:
    if not (link := _linked(bench, real)):
        return []
    sound = SoundLink(link)
    Path(real.argv[-1]).unlink()
    bits = sound.relocated_bits(random.Random(f"{real.program} {real.linker}"), count)
    return [sound.refutes(sound.flipped(bit)) for bit in bits]


@benchmark("link-proof-faults", slow=True)
def link_proof_faults(bench: Bench) -> Iterator[Measurement]:
    """How many one-bit faults in the relocated fields of real programs are refuted."""
    reals = _real_programs(bench)
    reals = random.Random(0).sample(reals, min(len(reals), 8 if bench.quick else 300))
    outcomes: dict[bool, list[bool]] = defaultdict(list)
    work = functools.partial(_refuted, bench, 6)
    for real, refuted in zip(reals, LocalProcesses(default_jobs()).map(work, reals, lambda _: []), strict=True):
        outcomes[real.program.stripped] += refuted
    for stripped, refuted in sorted(outcomes.items()):
        if refuted:
            labels = {"stripped": stripped, "faults": len(refuted), "target": 95 if stripped else 99}
            yield Measurement("link-proof.refuted", 100 * statistics.mean(refuted), "%", labels)


@benchmark("link-proof-cost", slow=True)
def link_proof_cost(bench: Bench) -> Iterator[Measurement]:
    """What `link` adds to LLD's link of all of LLVM, in time and memory, and its time on a small static C++ program."""
    peer, fast = choose_tools("linker", ["gnu-ld-2.46.1", "lld-22"], [], bench.limits).tools
    workshop = Workshop(bench.folder)
    if words := workshop.link_words(Program(host_target().name, "C++", "static", "plain")):
        small = (*OURS, "link", "--", *fast.argv, *words, "-o", "small")
        yield median_of("link-proof.small-link", [wall_seconds(small, bench.folder) for _ in range(4)][1:], "s")
    big = [*workshop.all_of_llvm(), "-o", "big"]
    alone = (*fast.argv, *big)
    judged = (*OURS, "link", "--", *alone)
    work, against = f"what link adds to {fast.name}'s link of all of LLVM", f"{peer.name} making it"
    yield ratio(bench, "link", work, judged, against, (*peer.argv, *big), 1.5, 3, less=alone)
    yield Measurement("link-proof.memory", peak_memory(judged, bench.folder), "MiB", {"target": 1024})
