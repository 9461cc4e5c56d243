"""Shrinks a failure, saves it as a case, and runs that case as `run` will."""

import hashlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from conformance.base.output_folder import OutputFolder
from conformance.cases.case import Case, parse_case
from conformance.fuzz.generation import Draft, Generator, Recipe, generators
from conformance.fuzz.known import Known
from conformance.fuzz.shrinking import shrink
from conformance.fuzz.trials import Judge, Round, Symptom, Trial, case_of
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Outcome
from conformance.report.escape import printable
from conformance.rules import catalogue
from conformance.toolchains.tool import Toolchain

TRIALS_PER_SHRINK = 400
_TRIALS_PER_HANG = 10


class Failure(NamedTuple):
    round: Round
    trial: Trial
    symptom: Symptom
    result: Result

    @property
    def generator(self) -> Generator:
        return generators()[self.round.generator]

    @property
    def rules(self) -> list[str]:
        """What its case names. Damage to a file is reported by whichever rule meets it."""
        own = catalogue()[self.symptom.rule]
        meeting = [result.rule for result in self.trial.subject.results if result.cause == "damaged"]
        return [own.id, *meeting[:1]] if own.area == "elf" else [own.id]


@dataclass
class CaseSaver:
    judge: Judge
    known: Known
    folder: Path
    deadline: float

    def keep(self, failure: Failure) -> Iterator[Subject]:
        """The saved case's cell on the toolchain that failed, then on each other one that it shows something new of."""
        draft, result = self._shrink(failure)
        self.known.add(failure.symptom, draft)
        case, toolchain = self._save(failure, draft, result), failure.trial.toolchain
        cell = self.judge.judge(case, toolchain)
        if failure.symptom not in self.judge.failures(cell):
            cell.results = [replace(result, message=f"{result.message} (the saved case did not fail again)")]
        yield self._labelled(cell, case)
        # Tools often share a fault. Trying them now saves shrinking it again for each.
        for other in failure.round.toolchains:
            if other != toolchain and time.monotonic() < self.deadline:
                for symptom in self._failures(failure, draft, other):
                    if symptom[1:] == failure.symptom[1:] and not self.known.explains(symptom, draft):
                        self.known.add(symptom, draft)
                        yield self._labelled(self.judge.judge(case, other), case)

    def _shrink(self, failure: Failure) -> tuple[Draft, Result]:
        symptom, trial = failure.symptom, failure.trial
        results: dict[Draft, Result | None] = {trial.draft: failure.result}
        budget = _TRIALS_PER_HANG if symptom.outcome is Outcome.TIMEOUT else TRIALS_PER_SHRINK

        def fails(recipe: Recipe) -> bool:
            draft = recipe.draft(trial.toolchain.target)
            affordable = len(results) <= budget and time.monotonic() < self.deadline
            # A new fault must not shrink into a known one with the same symptom.
            if draft not in results and affordable and not self.known.explains(symptom, draft):
                results[draft] = self._failures(failure, draft, trial.toolchain).get(symptom)
            return results.get(draft) is not None

        shrunk = shrink(trial.recipe, fails).draft(trial.toolchain.target)
        return shrunk, results[shrunk] or failure.result

    def _failures(self, failure: Failure, draft: Draft, toolchain: Toolchain) -> dict[Symptom, Result]:
        # Any rule may know of grounds for a refusal. For other symptoms, one rule is enough and much faster.
        if failure.symptom.cause == "refused":
            return self.judge.failures(self.judge.explore(failure.generator, draft, toolchain))
        case = case_of(failure.generator, draft, toolchain.target, failure.rules)
        return self.judge.failures(self.judge.judge(case, toolchain))

    def _save(self, failure: Failure, draft: Draft, result: Result) -> Case:
        symptom, target = failure.symptom, failure.trial.toolchain.target
        title = catalogue()[symptom.rule].title.rstrip(".")
        if symptom.outcome in (Outcome.CRASH, Outcome.TIMEOUT) or symptom.cause == "refused":
            title = "A valid input is accepted"
        if symptom.outcome is Outcome.OBSERVED:
            title = "One linker stands alone, as `run --against` shows"
        origin = "Generated" if time.monotonic() < self.deadline else "Generated; time ran out while it was shrunk"
        note = printable(f"{origin}. With {symptom.tool}: {result.message}")
        text = failure.generator.case_text(draft, target, title, failure.rules, note)
        label = symptom.cause if symptom.outcome in (Outcome.FAIL, Outcome.OBSERVED) else symptom.outcome.value
        digest = hashlib.sha256(repr((draft, target.name)).encode()).hexdigest()[:6]
        name = re.sub(r"[^\w-]+", "-", "-".join(filter(None, (symptom.rule, label, digest))))
        with OutputFolder(self.folder).staged() as stage:
            (stage / f"{name}.s").write_text(text, encoding="utf-8")
        return parse_case(text, name, self.folder / f"{name}.s")

    def _labelled(self, cell: Subject, case: Case) -> Subject:
        cell.about = {"saved": str(case.path)}
        for result in cell.results:
            if expectation := self.known.expectation(cell, result):
                result.expected = expectation.reason
        return cell
