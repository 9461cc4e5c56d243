"""`bench`: declaring and running measurements."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from conformance.base.discovery import declared_in
from conformance.engine.runs import new_run
from conformance.model.records import End, Measurement, Record, Subject
from conformance.model.rule import Rule
from conformance.toolchains.find import choose_tools, host_target
from conformance.toolchains.process import Limits, ToolDied
from conformance.toolchains.tool import Tool


class CannotMeasure(Exception):
    """The host lacks something that a benchmark needs. Recorded as a measurement with no value."""


@dataclass
class Bench:
    """What a benchmark works with."""

    folder: Path
    limits: Limits = field(default_factory=Limits)
    quick: bool = False
    """Fewer repeats and smaller sizes, for the report's main job and for tests."""
    linker_commands: Sequence[str] = ()
    assembler_commands: Sequence[str] = ()

    @cached_property
    def linkers(self) -> list[Tool]:
        return choose_tools("linker", self.linker_commands, [host_target()], self.limits).tools

    @cached_property
    def assemblers(self) -> list[Tool]:
        return choose_tools("assembler", self.assembler_commands, [host_target()], self.limits).tools


Measure = Callable[[Bench], Iterable[Measurement | Subject]]


@dataclass(frozen=True, eq=False)
class Benchmark:
    name: str
    measure: Measure
    slow: bool

    @property
    def title(self) -> str:
        return (self.measure.__doc__ or "").partition("\n")[0]


def benchmark(name: str, *, slow: bool = False) -> Callable[[Measure], Benchmark]:
    """A `slow` one downloads large packages or boots a kernel, and runs only when it is named."""
    return lambda measure: Benchmark(name, measure, slow)


def benchmarks() -> dict[str, Benchmark]:
    return {found.name: found for found in declared_in("conformance.experiments.benches", Benchmark)}


def median_of(name: str, samples: Sequence[float], unit: str, **labels: Any) -> Measurement:
    return Measurement(name, statistics.median(samples), unit, labels, [min(samples), max(samples)])


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")


def run_benchmarks(
    chosen: Sequence[Benchmark], bench_in: Callable[[Path], Bench], rules: Iterable[Rule] = ()
) -> Iterator[Record]:
    started = time.monotonic()
    run = new_run(rules)
    run.host["processor"] = processor()
    yield run
    end = End(run=run.run)
    for one in chosen:
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
            try:
                for record in one.measure(bench_in(Path(folder))):
                    record.run = run.run
                    yield record
            except (CannotMeasure, ToolDied) as reason:
                yield Measurement(one.name, None, note=f"not measured: {reason}", run=run.run)
            except Exception as error:  # noqa: BLE001  # one benchmark's fault must not lose the others
                end.errors.append(f"benchmark {one.name}: {type(error).__name__}: {error}")
    end.seconds = round(time.monotonic() - started, 3)
    yield end
