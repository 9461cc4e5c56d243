"""How often compilers turn a stock one-byte probe into the bytes of a nop combo."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator

from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.formats.elf import Elf
from conformance.formats.stapsdt.entries import Span, ways_into
from conformance.formats.stapsdt.nops import nop_at
from conformance.formats.stapsdt.notes import probes
from conformance.model.records import Measurement
from conformance.toolchains.process import run_tool

_NAME = "accidental-combos"
_ALIGNMENTS = 16
_FENCE = "__atomic_thread_fence(__ATOMIC_ACQUIRE);"
_SPIN = "while (*busy) {}"
_SHAPES = {
    "probe, then straight code": "PROBE; *busy = count;",
    "probe, then a counted loop": "PROBE; for (int i = 0; i < count; i++) *busy = i;",
    "probe, then a spin loop": f"PROBE; {_SPIN}",
    "probe in a loop": "do { PROBE; } while (*busy);",
    "guarded probe, then a spin loop": f"if (count) PROBE; {_SPIN}",
    "guarded probe, fence, spin loop": f"if (count) PROBE; {_FENCE} {_SPIN}",
}
_COMPILERS = ("gcc", "clang")


def _source() -> str:
    """Each shape at each distance from a 16-byte boundary; the filler stands for earlier code."""
    lines = ["#include <sys/sdt.h>"]
    for number, shape in enumerate(_SHAPES.values()):
        for filler in range(_ALIGNMENTS):
            body = shape.replace("PROBE", f"STAP_PROBE(shape{number}, after{filler})")
            head = f"__attribute__((aligned(16))) void f{number}_{filler}(volatile int *busy, int count)"
            lines.append(f'{head} {{ __asm__ volatile(".fill {filler},1,0xf8"); {body} }}')
    return "\n".join(lines) + "\n"


@benchmark(_NAME)
def accidental_combos(bench: Bench) -> Iterator[Measurement]:
    """How often gcc and clang pad a stock probe into a nop combo, and how often a branch enters it."""
    if os.uname().machine != "x86_64":
        raise CannotMeasure("nop combos exist only on x86-64")
    (bench.folder / "shapes.c").write_text(_source())
    for compiler in _COMPILERS:
        try:
            for level in ("-O2",) if bench.quick else ("-O1", "-O2", "-O3", "-Os"):
                yield from _counted(bench, compiler, level)
        except CannotMeasure as reason:
            yield Measurement(_NAME, None, labels={"compiler": compiler}, note=f"not measured: {reason}")


def _counted(bench: Bench, compiler: str, level: str) -> Iterator[Measurement]:
    path = shutil.which(compiler)
    if path is None:
        raise CannotMeasure(f"{compiler} is not installed")
    argv = [path, level, "-fPIC", "-shared", "-nostdlib", "shapes.c", "-o", "shapes.so"]
    if (done := run_tool(argv, bench.folder, bench.limits)).status:
        raise CannotMeasure(f"{compiler} cannot build with sys/sdt.h: {' '.join(done.output.split())[:160]}")
    version = run_tool([path, "-dumpversion"], bench.folder, bench.limits).output.strip()
    elf = Elf((bench.folder / "shapes.so").read_bytes())
    sites = [(probe, nop_at(elf, probe.pc.value)) for probe in probes(elf)]
    spans = {p: Span(None, p.pc.value + 1, p.pc.value + len(nop.data)) for p, nop in sites if nop and nop.is_combo}
    ways = ways_into(elf, list(spans.values())) if spans else {}
    for number, shape in enumerate(_SHAPES):
        own = [(probe, nop) for probe, nop in sites if probe.provider == f"shape{number}"]
        forms = Counter(nop.name for _, nop in own if nop and nop.is_combo)
        entered = sum(bool(ways[spans[probe]].entries) for probe, _ in own if probe in spans)
        labels = {"compiler": compiler, "version": version, "optimisation": level, "shape": shape}
        yield Measurement(_NAME, forms.total(), "combos", labels | {"sites": len(own), "entered": entered, **forms})
