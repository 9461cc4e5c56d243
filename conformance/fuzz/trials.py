"""Runs generated inputs as cases, and names their failures."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from conformance.arch import Target, targets
from conformance.base.errors import UserError
from conformance.cases.builder import Cell
from conformance.cases.case import Case, parse_case
from conformance.engine.selection import Selection
from conformance.fuzz.drawing import draw_batch
from conformance.fuzz.generation import Draft, Generator, Recipe, generators
from conformance.jobs.run.matrix import judge_cell
from conformance.jobs.run.plan import Settings
from conformance.model.records import Result, Subject
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level, Outcome
from conformance.toolchains.probing import Prober
from conformance.toolchains.tool import Toolchain

_probers: dict[str, Prober] = {}
"""This process's probes, by run."""


class Symptom(NamedTuple):
    """What a failure keeps while its input shrinks."""

    tool: str
    rule: str
    outcome: Outcome
    cause: str


class Round(NamedTuple):
    """A batch and its toolchains, in a form that can be sent to a worker."""

    number: int
    generator: str
    target: str
    toolchains: list[Toolchain]


class Trial(NamedTuple):
    recipe: Recipe
    draft: Draft
    toolchain: Toolchain
    subject: Subject


@dataclass(frozen=True)
class Judge:
    settings: Settings
    lowest_level: Level
    run: str

    def explore(self, generator: Generator, draft: Draft, toolchain: Toolchain) -> Subject:
        """By every rule."""
        selection = self.settings.selection
        others = [rule.id for rule in (*selection.rules(Link), *selection.rules(File))]
        rules = dict.fromkeys([generator.rule, *generator.build_rules, *others])
        return self.judge(case_of(generator, draft, toolchain.target, list(rules)), toolchain, selection)

    def judge(self, case: Case, toolchain: Toolchain, selection: Selection | None = None) -> Subject:
        """By the rules that the case names, unless `selection` says otherwise."""
        # Another release of the product would share its faults, and so hide them.
        jurors = tuple(
            one for one in self.settings.jurors if toolchain.linker and one.family != toolchain.linker.family
        )
        settings = replace(self.settings, selection=selection or Selection(case.rules, proposals=True), jurors=jurors)
        judged = judge_cell(Cell(case, toolchain), settings, self._prober, {})
        if isinstance(judged, str):
            raise UserError(judged)
        judged.subject.run = self.run
        return judged.subject

    def failures(self, subject: Subject) -> dict[Symptom, Result]:
        """The faults of the tools under test, and our own, and where a linker alone makes another program."""
        found = {}
        for result in subject.results:
            tools = {Blame.LINKER: subject.linker, Blame.ASSEMBLER: subject.assembler}
            grave = result.outcome.is_finding and result.level.rank >= self.lowest_level.rank
            is_lead = result.outcome is Outcome.OBSERVED and result.evidence.get("harmful")
            if result.outcome is Outcome.INTERNAL_ERROR or is_lead or (grave and result.blame in tools):
                tool = tools.get(result.blame) or subject.linker or subject.assembler or ""
                found[Symptom(tool, result.rule, result.outcome, result.cause)] = result
        return found

    @property
    def _prober(self) -> Prober:
        if self.run not in _probers:
            _probers.clear()
            _probers[self.run] = Prober(self.settings.limits)
        return _probers[self.run]


def case_of(generator: Generator, draft: Draft, target: Target, rules: Sequence[str]) -> Case:
    text = generator.case_text(draft, target, "A generated input", rules)
    return parse_case(text, generator.name, Path(generator.name))


def explore_round(judge: Judge, seed: int, deadline: float, round_: Round) -> tuple[Round, list[Trial] | None]:
    """Each input goes to one toolchain, in turn: more inputs find more than more tools on each."""
    generator, trials = generators()[round_.generator], []
    batch = draw_batch(generator, targets()[round_.target], f"{seed} {round_[:3]}")
    for position, (draft, recipe) in enumerate(batch.items()):
        first = (position + round_.number) % len(round_.toolchains)
        for toolchain in round_.toolchains[first:] + round_.toolchains[:first]:
            subject = judge.explore(generator, draft, toolchain)
            if not _lacks_feature(subject, (*generator.needs, *draft.needs)):
                break
        trials.append(Trial(recipe, draft, toolchain, subject))
        if time.monotonic() > deadline:
            break
    return round_, trials


def _lacks_feature(subject: Subject, features: Sequence[str]) -> bool:
    return subject.outcome is Outcome.UNSUPPORTED and subject.results[0].cause in (*features, "assemble", "link")
