"""A run of the fuzzer: batch after batch, in an order that the seed fixes and the clock only cuts short."""

import functools
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.arch import Target, targets
from conformance.engine.executor import Executor
from conformance.engine.runs import describe_settings, new_run
from conformance.fuzz.generation import Draft, Generator, generators
from conformance.fuzz.known import Known
from conformance.fuzz.saver import CaseSaver, Failure
from conformance.fuzz.trials import Judge, Round, Symptom, Trial, case_of, explore_round
from conformance.jobs.run.plan import Plan, Settings, plan_matrix
from conformance.model.records import End, Measurement, Record, Subject
from conformance.model.vocabulary import Level, Outcome, area_order
from conformance.toolchains.find import ToolSet
from conformance.toolchains.tool import Toolchain

GRACE_SECONDS = 15
"""How long a shrink may go on once the time is up."""
_ROUNDS_TO_WAIT = 4
_NO_VERDICT = (Outcome.UNSUPPORTED, Outcome.NOT_CHECKED)


@dataclass(frozen=True)
class Request:
    seed: int
    seconds: float
    folder: Path
    inputs: int | None = None
    lowest_level: Level = Level.WARNING
    expectations: Path | None = None


def plan_campaign(
    chosen: Sequence[Generator], linkers: ToolSet, assemblers: ToolSet, wanted: Sequence[Target], settings: Settings
) -> Plan:
    """Each generator gets the toolchains that `run` would give its cases."""
    outlines = [
        case_of(one, Draft((("a.s", ""),), ("ld a.o -o out",) * one.links), target, [one.rule])
        for one in chosen
        for target in wanted
        if target.name in (one.targets or targets())
    ]
    return plan_matrix(outlines, linkers, assemblers, wanted, Settings(limits=settings.limits))


class Campaign:
    def __init__(self, plan: Plan, settings: Settings, request: Request) -> None:
        self._plan = plan
        self._request = request
        self._known = Known(request.expectations)
        self._run = new_run(settings.selection.rules())
        self._run.tools, self._run.missing = [tool.to_json() for tool in plan.tools], plan.missing
        self._run.settings = describe_settings(settings.options, settings.selection, seed=request.seed)
        self._judge = Judge(settings, request.lowest_level, self._run.run)
        self._deadline = time.monotonic() + request.seconds
        self._saver = CaseSaver(self._judge, self._known, request.folder, self._deadline + GRACE_SECONDS)
        self._waiting: dict[Symptom, Failure] = {}
        self._inputs: Counter[str] = Counter()
        self._judged: Counter[str] = Counter()
        self._hits: Counter[Symptom] = Counter()
        self._expected: dict[Symptom, str] = {}

    def records(self, executor: Executor, progress: Callable[[int, int], None] | None = None) -> Iterator[Record]:
        started, request = time.monotonic(), self._request
        yield self._run
        errors = list(self._plan.errors)
        explore = functools.partial(explore_round, self._judge, request.seed, self._deadline)
        for round_, trials in executor.map(explore, self._rounds(), lambda lost: (lost, None)):
            if trials is None:
                errors.append(f"a worker died in batch {round_.number} of the generator {round_.generator}")
                break
            room = None if request.inputs is None else request.inputs - self._inputs.total()
            yield from self._triage(round_, trials[:room])
            yield from self._take_up_waiting(round_.number - _ROUNDS_TO_WAIT)
            if progress:
                progress(int(time.monotonic() - started), int(request.seconds))
            if time.monotonic() > self._deadline or self._inputs.total() == request.inputs:
                break
        yield from self._take_up_waiting(math.inf)
        yield from self._measurements()
        yield End(round(time.monotonic() - started, 3), errors=errors, run=self._run.run)

    def _rounds(self) -> Iterator[Round]:
        toolchains: dict[tuple[str, str], list[Toolchain]] = {}
        for cell in sorted(self._plan.cells, key=lambda cell: area_order(cell.case.area)):
            toolchains.setdefault((cell.case.id, cell.toolchain.target.name), []).append(cell.toolchain)
        for number in itertools.count() if toolchains else ():
            for (generator, target), own in toolchains.items():
                yield Round(number, generator, target, own)

    def _triage(self, round_: Round, trials: list[Trial]) -> Iterator[Subject]:
        generator = generators()[round_.generator]
        self._inputs[round_.generator] += len(trials)
        # A short input shrinks sooner, and may explain the long ones.
        for trial in sorted(trials, key=lambda trial: trial.draft.size):
            self._judged[round_.generator] += any(r.outcome not in _NO_VERDICT for r in trial.subject.results)
            failures = self._judge.failures(trial.subject)
            for symptom, result in failures.items():
                self._hits[symptom] += 1
                failure = Failure(round_, trial, symptom, result)
                if expectation := self._known.expectation(trial.subject, result):
                    self._expected[symptom] = expectation.reason
                elif result.outcome is Outcome.OBSERVED and any(one.outcome.is_finding for one in failures.values()):
                    continue  # A rule has a verdict on it.
                elif result.area != generator.area and result.outcome is not Outcome.OBSERVED:
                    self._waiting.setdefault(symptom, failure)
                elif self._known.explains(symptom, trial.draft):
                    continue
                elif self._known.case_count(symptom) < generator.cases_per_symptom:
                    yield from self._saver.keep(failure)

    def _take_up_waiting(self, last_round: float) -> Iterator[Subject]:
        """A rule's own area's generator gives a shorter case, so it gets some time to show the symptom first."""
        for symptom, failure in self._waiting.items():
            if failure.round.number <= last_round and not self._known.case_count(symptom):
                yield from self._saver.keep(failure)

    def _measurements(self) -> Iterator[Measurement]:
        for name, count in self._inputs.items():
            # With no value, a run in which the tools lacked every feature counts as one that judged nothing.
            labels = {"generator": name, "generated": count, "seed": self._request.seed}
            note = "" if self._judged[name] else "the tools lack what these inputs need"
            yield Measurement("fuzz-inputs", self._judged[name] or None, "judged", labels, [], note, self._run.run)
        for symptom, count in sorted(self._hits.items()):
            labels = symptom._asdict() | ({"expected": self._expected[symptom]} if symptom in self._expected else {})
            yield Measurement("fuzz-symptom", count, "inputs", labels, run=self._run.run)
