"""Which faults of a link's output an input already had by itself. No linker could have avoided those."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from conformance.engine.judge import areas_concerned, fold
from conformance.formats.code.functions import function_at
from conformance.formats.cursor import Malformed
from conformance.linkmodel.view import Gone, Placed, model_of
from conformance.model.evaluation import evaluate
from conformance.model.finding import Finding
from conformance.model.records import Result
from conformance.model.rule import Rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Outcome
from conformance.rules import areas, find_rule

_ORIGINS_NAMED = 3


def with_inheritance(results: list[Result], link: Link) -> list[Result]:
    """Those of the rules for files. One that is partly inherited becomes two."""
    return [part for result in results for part in _parted(result, link)]


def _parted(result: Result, link: Link) -> list[Result]:
    if result.outcome is not Outcome.FAIL or link.output is None:
        return [result]
    rule = find_rule(result.rule)
    try:
        origins = _Origins(rule, result.cause, link)
    except Malformed:
        return [result]
    inherited, own, names = list[Finding](), list[Finding](), dict[str, None]()
    for finding in _failures(rule, result.cause, link.output):
        if not _belongs_to(result, rule, finding, link):
            continue
        if name := origins.claim(finding):
            inherited.append(finding)
            names[name] = None
        else:
            own.append(finding)
    if not inherited:
        return [result]
    listed = ", ".join(list(names)[:_ORIGINS_NAMED])
    more = f" and {len(names) - _ORIGINS_NAMED:,} more" if len(names) > _ORIGINS_NAMED else ""
    blame = origins.blame if result.blame in (Blame.LINKER, Blame.UNKNOWN) else result.blame
    parts = [replace(one, blame=blame, inherited=listed + more) for one in fold(rule, inherited, link.options, None)]
    # The others were blamed on an input only because some input breaks the rule.
    parts += fold(rule, own, link.options, None)
    return [replace(one, examined=result.examined) for one in parts]


def _failures(rule: Rule, cause: str, file: File) -> Iterator[Finding]:
    return (one for one in evaluate(rule, file) if one.outcome is Outcome.FAIL and one.cause == cause)


def _belongs_to(result: Result, rule: Rule, finding: Finding, link: Link) -> bool:
    [alone] = fold(rule, [finding], link.options, None)
    return alone.level is result.level and alone.blame in (Blame.UNKNOWN, result.blame)


class _Origins:
    """The inputs' own failures of one rule and cause. Each accounts for one in the output, at its place if known."""

    def __init__(self, rule: Rule, cause: str, link: Link) -> None:
        self.blame = rule.blame or rule.origin or Blame.PRODUCER
        self._unclaimed: dict[object, list[tuple[str, int]]] = defaultdict(list)
        for file in link.inputs:
            failures = list(_failures(rule, cause, file))
            if not failures or areas()[rule.area] not in areas_concerned(file):
                continue
            for finding in failures:
                where = model_of(link).locate(file, *finding.at) if finding.at else None
                if not isinstance(where, Gone):
                    position = where.position if isinstance(where, Placed) else None
                    self._unclaimed[position].append((_origin(file, finding), finding.count))
        for waiting in self._unclaimed.values():
            waiting.reverse()

    def claim(self, finding: Finding) -> str:
        """Empty if no input accounts for it."""
        for waiting in (self._unclaimed[finding.at], self._unclaimed[None]):
            if waiting and finding.count <= waiting[-1][1]:
                name, count = waiting.pop()
                waiting += [(name, count - finding.count)] if count > finding.count else []
                return name
        return ""


def _origin(file: File, finding: Finding) -> str:
    function = function_at(file.elf, finding.at[1], finding.at[0]) if finding.at else None
    return f"{function.name} of {file.name}" if function and function.name else file.name
