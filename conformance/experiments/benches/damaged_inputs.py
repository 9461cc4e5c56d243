"""Whether any bytes give findings or a clear error."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from conformance.base.places import cache_folder
from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.engine.judge import internal_error
from conformance.experiments.bench import Bench, benchmark
from conformance.fuzz.damage import damaged
from conformance.fuzz.damaged_links import LinkSample, link_samples
from conformance.fuzz.robustness import (
    CPU_SECONDS,
    OutOfTime,
    Sample,
    bounded,
    check_everything,
    judge_link_with,
    samples,
)
from conformance.model.records import Measurement, Result, Subject
from conformance.model.vocabulary import Outcome
from conformance.rules.elf.readable import contents_readable

INPUTS, QUICK_INPUTS = 100_000, 500
_INPUTS_PER_TASK = 250


class _Tried(NamedTuple):
    number: int
    area: str
    seconds: float
    outcome: str
    faults: list[Result]


@benchmark("damaged-inputs", slow=True)
def damaged_inputs(bench: Bench) -> Iterator[Measurement | Subject]:
    """Internal errors and hangs of our own on 100,000 damaged files; the same files in every run."""
    _by_area()  # before the workers are forked
    numbers = range(QUICK_INPUTS if bench.quick else INPUTS)
    tasks = [numbers[start : start + _INPUTS_PER_TASK] for start in numbers[::_INPUTS_PER_TASK]]
    counts: Counter[tuple[str, str]] = Counter()
    slowest = 0.0
    reported: set[tuple[str, ...]] = set()
    for tried in itertools.chain.from_iterable(LocalProcesses(default_jobs()).map(_try_each, tasks, _lost)):
        counts[tried.area, tried.outcome] += 1
        slowest = max(slowest, tried.seconds)
        if new := {tuple(fault.evidence["where"][-2:]) for fault in tried.faults} - reported:
            reported |= new
            yield Subject(_saved(tried.number), tried.faults)
    for (area, outcome), count in sorted(counts.items()):
        yield Measurement("damaged-inputs", count, "files", {"area": area, "outcome": outcome})
    faults = sum(count for (_, outcome), count in counts.items() if outcome == "fault of ours")
    yield Measurement("damaged-inputs-faults", faults, "files", {"of": counts.total()})
    yield Measurement("damaged-inputs-slowest", slowest, "CPU s")


def _by_area() -> list[Sequence[Sample | LinkSample]]:
    return [*samples().values(), *link_samples().values()]


def _input(number: int) -> tuple[Sample | LinkSample, bytes]:
    dice = Random(number)
    sample = dice.choice(dice.choice(_by_area()))
    return sample, damaged(sample.data, dice.randint)


def _try_each(numbers: range) -> list[_Tried]:
    return [_try(number) for number in numbers]


def _try(number: int) -> _Tried:
    sample, data = _input(number)
    started = time.process_time()
    try:
        with bounded():
            if isinstance(sample, LinkSample):
                results = sample.judged_with(data)
            else:
                results = check_everything(data) + judge_link_with(sample, data)
    except OutOfTime as stop:
        late = TimeoutError(f"no answer in {CPU_SECONDS:g} s").with_traceback(stop.__traceback__)
        results = [internal_error(contents_readable, late)]
    except Exception as error:  # noqa: BLE001  # a user would have seen a traceback
        results = [internal_error(contents_readable, error)]
    faults = [result for result in results if result.outcome is Outcome.INTERNAL_ERROR]
    unreadable = any(result.area == "elf" and result.outcome is Outcome.FAIL for result in results)
    outcome = "fault of ours" if faults else "reported as damaged" if unreadable else "judged"
    return _Tried(number, sample.area, time.process_time() - started, outcome, faults)


def _lost(numbers: range) -> list[_Tried]:
    death = RuntimeError(f"a worker died on one of the inputs {numbers[0]} to {numbers[-1]}")
    return [_Tried(numbers[0], "unknown", 0.0, "fault of ours", [internal_error(contents_readable, death)])]


def _saved(number: int) -> str:
    sample, data = _input(number)
    path = cache_folder() / "damaged" / str(number)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return f"{path} (from {sample.name})"
