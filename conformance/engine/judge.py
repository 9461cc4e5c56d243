"""Runs rules on a subject, folds their findings into results, and places the blame."""

import copy
import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from conformance.formats.cursor import Malformed
from conformance.model.finding import Finding
from conformance.model.options import Options
from conformance.model.records import Result
from conformance.model.rule import Rule
from conformance.model.subjects import Build, File, Link, Step
from conformance.model.vocabulary import Blame, Level, Outcome
from conformance.rules import concerns
from conformance.rules.elf.readable import contents_readable, headers_readable

PLACES_KEPT = 5


def fold(rule: Rule, findings: Iterable[Finding], options: Options, default_blame: Blame | None) -> list[Result]:
    """One result for each cause. A pass is reported only when nothing else is, and something was examined.

    With no `default_blame`, a failure that neither the finding nor the rule blames is left `unknown`.
    """
    examined = 0
    results: dict[tuple[object, ...], Result] = {}
    for finding in findings:
        examined += finding.count
        if finding.outcome is Outcome.PASS:
            continue
        level, blame, consumers = rule.level, Blame.UNKNOWN, []
        if finding.outcome is Outcome.FAIL:
            consumers = list(rule.consumers if finding.consumers is None else finding.consumers)
            level = Level.ERROR if options.consumers.intersection(consumers) else finding.level or level
            blame = finding.blame or rule.blame or default_blame or Blame.UNKNOWN
        key = (finding.outcome, finding.cause, level, blame)
        if (result := results.get(key)) is None:
            result = results[key] = Result(rule.id, finding.outcome, level, blame, 0, finding.message)
            result.evidence, result.cause, result.remedy = finding.evidence, finding.cause, finding.remedy
        elif len(result.places) < PLACES_KEPT and finding.message not in (result.message, *result.places):
            result.places.append(finding.message)
        result.count += finding.count
        result.consumers += [name for name in consumers if name not in result.consumers]
    if not results:
        return [Result(rule.id, Outcome.PASS, rule.level, examined=examined)] if examined else []
    for result in results.values():
        result.examined = examined
    return list(results.values())


def verdict(rule: Rule, outcome: Outcome, message: str, blame: Blame = Blame.UNKNOWN, cause: str = "") -> Result:
    """A result that the engine gives in a rule's name."""
    level = Level.ERROR if outcome in (Outcome.CRASH, Outcome.TIMEOUT, Outcome.INTERNAL_ERROR) else rule.level
    return Result(rule.id, outcome, level, blame, int(outcome.is_finding), message, cause=cause, count=1)


def internal_error(rule: Rule, error: Exception) -> Result:
    import traceback

    if isinstance(error, MemoryError):
        return verdict(rule, Outcome.INTERNAL_ERROR, "elfconform ran out of memory", cause="out-of-memory")
    result = verdict(rule, Outcome.INTERNAL_ERROR, f"a fault in elfconform: {type(error).__name__}: {error}")
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    result.evidence["where"] = [f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames]
    return result


def unreadable_file(error: Malformed) -> Result:
    result = verdict(headers_readable, Outcome.FAIL, str(error))
    result.evidence["offset"] = error.offset
    return result


def judge_file(rules: Sequence[Rule], file: File) -> list[Result]:
    headers = _file_results(headers_readable, file)
    if headers[0].outcome is not Outcome.PASS:
        return headers
    results: list[Result] = []
    for rule in _outside(tuple(rules), _unconcerned_areas(file)):
        results += _file_results(rule, file)
    return without_repeated_damage(results)


def _unconcerned_areas(file: File) -> tuple[str, ...]:
    try:
        return tuple(concern.area for concern in concerns() if not concern.holds(file))
    except Exception:  # noqa: BLE001  # the rules meet the same damage or fault, and report it
        return ()


@functools.lru_cache(1024)
def _outside(rules: tuple[Rule, ...], areas: tuple[str, ...]) -> list[Rule]:
    return [rule for rule in rules if rule.area not in areas]


def judge_link(rules: Sequence[Rule], link: Link) -> list[Result]:
    results = [
        _excused(rule, result, link) for rule in rules for result in _guarded(rule, link, link.options, Blame.LINKER)
    ]
    return without_repeated_damage(results)


def judge_build(rules: Sequence[Rule], build: Build) -> list[Result]:
    last = build.links[-1] if build.links else None
    results = [
        _excused(rule, result, last)
        for rule in rules
        for result in _guarded(rule, build, build.options, Blame.LINKER if last else Blame.ASSEMBLER)
    ]
    return without_repeated_damage(results)


def without_repeated_damage(results: list[Result]) -> list[Result]:
    """Many rules may meet the same damage. It is reported once, in the place of that rule's pass."""
    damage = next((r for r in results if r.rule == contents_readable.id and r.outcome is Outcome.FAIL), None)
    return [r for r in results if r.rule != contents_readable.id or r is damage] if damage else results


def _guarded(rule: Rule, subject: object, options: Options, default_blame: Blame | None) -> list[Result]:
    try:
        # Most rules have nothing to say about most files.
        findings = iter(rule.judge(subject))
        first = next(findings, None)
        return [] if first is None else fold(rule, chain((first,), findings), options, default_blame)
    except Malformed as error:
        damage = verdict(contents_readable, Outcome.FAIL, str(error))
        damage.evidence["offset"] = error.offset
        return [damage, verdict(rule, Outcome.NOT_CHECKED, f"the file is damaged: {error}", cause="damaged")]
    except Exception as error:  # noqa: BLE001  # one rule's fault must not lose the other results
        return [internal_error(rule, error)]


def _file_results(rule: Rule, file: File) -> list[Result]:
    if file.made_by is None:
        return _guarded(rule, file, file.options, rule.origin if file.elf.relocatable else None)
    if rule not in file.memo:
        results = _guarded(rule, file, file.options, None)
        file.memo[rule] = results and [_traced_to_its_writer(rule, result, file.made_by) for result in results]
    return list(map(copy.copy, file.memo[rule]))


def _traced_to_its_writer(rule: Rule, result: Result, step: Step) -> Result:
    if result.outcome is not Outcome.FAIL or result.blame is not Blame.UNKNOWN or rule.blame is not None:
        return _excused(rule, result, step)
    for file in step.inputs:
        for earlier in _file_results(rule, file):
            if earlier.rule == result.rule and earlier.outcome in (Outcome.FAIL, Outcome.UNSUPPORTED):
                return replace(result, outcome=earlier.outcome, blame=earlier.blame)
    if isinstance(step, Link):
        return _excused(rule, replace(result, blame=Blame.LINKER), step)
    writers = {"as": rule.origin, "cc": rule.origin, "c++": rule.origin, "patch": Blame.PRODUCER}
    return replace(result, blame=writers.get(step.role, Blame.POST_PROCESSOR))


def _excused(rule: Rule, result: Result, step: Step | None) -> Result:
    """A linker that lacks a feature does not violate that feature's rules."""
    accused = result.outcome is Outcome.FAIL and result.blame is Blame.LINKER
    if accused and rule.feature and isinstance(step, Link) and not step.features(rule.feature):
        return replace(result, outcome=Outcome.UNSUPPORTED, blame=Blame.UNKNOWN)
    return result
