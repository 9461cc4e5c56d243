"""How many clauses of published specifications each linker meets, and which features it lacks."""

from collections import defaultdict
from dataclasses import dataclass, field

from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Blame, Level, Outcome, Phase, SourceKind
from conformance.report.digest import Digest

_NO_VERDICT = (Outcome.UNSUPPORTED, Outcome.NOT_CHECKED, Outcome.INTERNAL_ERROR)
MEANING = (
    "A clause is a rule that a published specification states. A linker meets it if every case for it passes. "
    "One whose case the linker cannot run counts against it too, so lacking a feature never raises the score."
)


@dataclass
class Score:
    """Each list holds rule ids. Together they are the same for every linker."""

    met: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    not_shown: list[str] = field(default_factory=list)

    @property
    def total(self) -> int:
        return len(self.met) + len(self.failed) + len(self.not_shown)

    def __str__(self) -> str:
        return f"{len(self.met)} of {self.total}"


def scores_of(digest: Digest) -> dict[str, Score]:
    cases = _cases_by_clause(digest)
    cells: dict[tuple[str | None, str], list[Subject]] = defaultdict(list)
    for cell in digest.cells():
        cells[cell.linker, cell.case or ""].append(cell)
    scores = {linker: Score() for linker in digest.linkers}
    for linker, score in scores.items():
        for rule, own_cases in sorted(cases.items()):
            results = [one for case in own_cases for cell in cells[linker, case] for one in _bearing_on(rule, cell)]
            if any(map(_breaks, [*results, *_seen_elsewhere(digest, linker, rule, own_cases)])):
                score.failed.append(rule)
            elif any(one.outcome in _NO_VERDICT for one in results) or not any(one.examined for one in results):
                score.not_shown.append(rule)
            else:
                score.met.append(rule)
    return scores


def _cases_by_clause(digest: Digest) -> dict[str, list[str]]:
    """Without the cases whose outcome depends on a second tool or on the host."""
    cases = defaultdict(list)
    for case_id in dict.fromkeys(cell.case or "" for cell in digest.cells() if cell.linker and not cell.slots):
        case = digest.case(case_id)
        for rule_id in case["rules"] if _is_scored(digest, case_id) else ():
            rule = digest.rule(rule_id)
            if rule["source_kind"] == SourceKind.SPECIFICATION and rule["level"] != Level.NOTE:
                cases[rule_id].append(case_id)
    return cases


def _is_scored(digest: Digest, case_id: str) -> bool:
    case = digest.case(case_id)
    return not case.get("pairs_tools") and not case.get("uses_host")


def _bearing_on(rule: str, cell: Subject) -> list[Result]:
    """What stopped a cell is recorded under its first rule, but holds for all of them."""
    return [result for result in cell.results if result.rule == rule or cell.phase]


def _seen_elsewhere(digest: Digest, linker: str, rule: str, own_cases: list[str]) -> list[Result]:
    """Only in cases that need no further feature, or losing that feature would hide the failure."""
    needed = {need for case in own_cases for need in digest.case(case).get("needs", ())}
    return [
        result
        for habit in digest.habits
        if habit.linker == linker and _is_scored(digest, habit.seen_in)
        if needed.issuperset(digest.case(habit.seen_in).get("needs", ()))
        for result in habit.results
        if result.rule == rule
    ]


def _breaks(result: Result) -> bool:
    return result.outcome.is_finding and result.blame is Blame.LINKER and result.level is not Level.NOTE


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
    return dict(sorted((excused | {feature: what for feature, what in probed.items() if feature not in used}).items()))
