"""Runs the rules of `match`, and wraps what they say in records."""

from collections.abc import Sequence

from conformance.engine.judge import fold, verdict
from conformance.engine.runs import new_run
from conformance.engine.selection import Selection
from conformance.model.evaluation import evaluate
from conformance.model.options import Options
from conformance.model.records import End, Record, Result, Subject
from conformance.model.rule import Rule
from conformance.model.vocabulary import Level, Outcome
from conformance.rules import buildid
from conformance.rules.buildid.matching import same_build
from conformance.rules.buildid.sides import FilePair, MemoryPair, Search, Side

Question = FilePair | MemoryPair | Search
_NO_ANSWER = (Outcome.NOT_CHECKED, Outcome.INTERNAL_ERROR)


def answer(name: str, question: Question) -> Subject:
    """The first result is the answer; any others are warnings beside a match, or further causes."""
    results: list[Result] = []
    for rule in Selection().rules(type(question), [buildid.AREA]):
        findings = evaluate(rule, question)
        remarks = fold(rule, (f for f in findings if f.outcome is not Outcome.PASS), Options(), None)
        if not any(map(is_mismatch, remarks)):
            results += [passed(rule, finding.message) for finding in findings if finding.outcome is Outcome.PASS]
        results += remarks
    results.sort(key=lambda result: not is_mismatch(result) and result.outcome is not Outcome.INTERNAL_ERROR)
    results[0].evidence |= _evidence(question)
    return Subject(name, results)


def passed(rule: Rule, message: str) -> Result:
    return Result(rule.id, Outcome.PASS, rule.level, examined=1, message=message)


def unanswered(name: str, reason: str, cause: str) -> Subject:
    return Subject(name, [verdict(same_build, Outcome.NOT_CHECKED, reason, cause=cause)])


def is_mismatch(result: Result) -> bool:
    return result.outcome is Outcome.FAIL and result.level is Level.ERROR


def _evidence(question: Question) -> dict[str, object]:
    if isinstance(question, Search):
        tried = [{"by": place.consumer, "path": place.path, "verdict": place.verdict} for place in question.places]
        return {"id": question.program.id or None, "tried": tried}
    other: Side = question.other if isinstance(question, FilePair) else question.memory
    return {"id": question.file.id or None, "other": other.name, "other_id": other.id or None}


def records_of(subjects: Sequence[Subject]) -> list[Record]:
    run = new_run(rule for scope in (FilePair, MemoryPair, Search) for rule in Selection().rules(scope, [buildid.AREA]))
    for subject in subjects:
        subject.run = run.run
    open_questions = [subject for subject in subjects if subject.results[0].outcome in _NO_ANSWER]
    errors = [f"{subject.subject}: {subject.results[0].message}" for subject in open_questions]
    return [run, *subjects, End(errors=errors, run=run.run)]
