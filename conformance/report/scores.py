"""Which clauses of the index each linker meets, and which features it lacks. Every page takes its figures from here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from conformance.model.faults import cause_of
from conformance.model.records import Subject
from conformance.model.vocabulary import Blame, Outcome, Phase
from conformance.report.clauses import Clause, clauses
from conformance.report.digest import Digest
from conformance.report.faults import Fault, Sighting, faults_in

_OF_THE_GABI = frozenset(("gc-sections", "relocatable", "shared", "pie", "comdat"))
"""The features that it speaks of. A case that needs another is not scored."""
MEANING = (
    "A clause is a requirement of the gABI in the clause index. It is met if the cases put it to the test and no fault "
    "breaks it, and not shown if they cannot tell. What a linker does deliberately, or every linker does, is waived. "
    "Cases that need the host, or a feature that the gABI does not speak of, such as ICF, count neither way."
)


class Status(StrEnum):
    MET = "met"
    FAILED = "failed"
    WAIVED = "waived"
    NOT_SHOWN = "not shown"


@dataclass
class Score:
    """Of every clause that has a rule. The counts stand apart, and no sum of them ranks linkers."""

    statuses: dict[Clause, Status] = field(default_factory=dict)
    breaches: dict[Clause, list[Fault]] = field(default_factory=dict)

    def having(self, status: str) -> list[Clause]:
        return [clause for clause, own in self.statuses.items() if own == status]

    @property
    def counts(self) -> dict[str, int]:
        return {status.value: len(self.having(status)) for status in Status}

    @property
    def says_something(self) -> bool:
        return any(status is not Status.NOT_SHOWN for status in self.statuses.values())

    def __str__(self) -> str:
        return ", ".join(
            f"{count} {status}" for status, count in self.counts.items() if count or status != Status.WAIVED
        )


def scores_of(digest: Digest, faults: Sequence[Fault] | None = None) -> dict[str, Score]:
    cells: dict[tuple[str | None, str], list[Subject]] = defaultdict(list)
    for cell in digest.cells():
        for rule in digest.case(cell.case)["rules"] if _is_scored(digest, cell) else ():
            cells[cell.linker, rule].append(cell)
    seen: dict[tuple[str, str], list[tuple[Fault, Sighting]]] = defaultdict(list)
    for fault in faults_in(digest) if faults is None else faults:
        for one in fault.sightings if fault.blame is Blame.LINKER else ():
            seen[one.tool, one.result.rule].append((fault, one))
    scores = {linker: Score() for linker in digest.linkers}
    for linker, score in scores.items():
        for clause in (one for one in clauses() if one.rules):
            own = [cell for rule in clause.rules for cell in cells[linker, rule] if clause.is_tested_by(cell.case)]
            failures = [pair for rule in clause.rules for pair in seen[linker, rule] if _counts(digest, *pair, own)]
            score.breaches[clause] = _breaches(clause, failures)
            score.statuses[clause] = _status(clause, own, score.breaches[clause], [one for _, one in failures])
    return scores


def _is_scored(digest: Digest, subject: Subject) -> bool:
    case = digest.case(subject.case or subject.seen_in)
    is_plain = not (subject.slots or case.get("pairs_tools") or case.get("uses_host"))
    return bool(subject.linker) and is_plain and _OF_THE_GABI.issuperset(case.get("needs", ()))


def _counts(digest: Digest, fault: Fault, sighting: Sighting, cells: Iterable[Subject]) -> bool:
    """Only in a case that needs no more than the clause's own, or losing a feature would hide the failure."""
    needed = {need for cell in cells for need in digest.case(cell.case).get("needs", ())}
    return _is_scored(digest, sighting.subject) and needed.issuperset(digest.case(sighting.case).get("needs", ()))


def _breaches(clause: Clause, failures: Iterable[tuple[Fault, Sighting]]) -> list[Fault]:
    breaking = (
        fault for fault, one in failures if clause.is_broken_by(one.result.rule, cause_of(one.result), one.case)
    )
    return list(dict.fromkeys(breaking))


def _status(clause: Clause, cells: list[Subject], breaches: list[Fault], failures: list[Sighting]) -> Status:
    if breaches:
        return Status.WAIVED if all(fault.excuse for fault in breaches) else Status.FAILED
    results = [result for cell in cells for result in cell.results if result.rule in clause.rules]
    is_stopped = any(cell.phase for cell in cells)
    is_in_doubt = any(clause.may_be_broken_by(one.result.rule) for one in failures)
    if is_stopped or is_in_doubt or not any(result.examined for result in results):
        return Status.NOT_SHOWN
    return Status.MET


def lacking_features(digest: Digest, linker: str) -> dict[str, str]:
    """By feature, what the linker does not do. One that any of its cells did use is not lacking."""
    probed: dict[str, str] = {}
    excused: dict[str, str] = {}
    used: set[str] = set()
    for cell in digest.cells():
        if cell.linker != linker or cell.slots or digest.case(cell.case).get("pairs_tools"):
            continue
        if cell.phase is not Phase.PROBE:
            used.update(digest.case(cell.case).get("needs", ()))
        for result in cell.results:
            if result.outcome is not Outcome.UNSUPPORTED:
                continue
            if cell.phase is Phase.PROBE and result.message.startswith(f"{linker} does not "):
                probed[result.cause] = result.message.removeprefix(f"{linker} does not ")
            elif not cell.phase and (feature := digest.rule(result.rule).get("feature")):
                excused.setdefault(feature, f"do what `{result.rule}` checks")
    lacking = excused | {feature: what for feature, what in probed.items() if feature not in used}
    # No linker has every style of build-id, so those say least about one.
    return dict(
        sorted(lacking.items(), key=lambda item: (item[0].startswith("build-id"), item[0] not in probed, item[0]))
    )
