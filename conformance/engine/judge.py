"""Runs rules on a subject, folds their findings into results, and places the blame."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from conformance.base.constants import SHF_COMPRESSED, SHT_LLVM_PART_EHDR, SHT_SYMTAB
from conformance.formats.cursor import Malformed
from conformance.formats.memo import memoised
from conformance.model.area import Area
from conformance.model.evaluation import DAMAGED, OUT_OF_MEMORY, evaluate, is_damage, own_fault
from conformance.model.finding import Finding
from conformance.model.options import Options
from conformance.model.records import Result
from conformance.model.rule import InputFaults, Rule
from conformance.model.subjects import Build, File, Link, Step
from conformance.model.vocabulary import Blame, Level, Outcome
from conformance.rules import areas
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
        if finding.outcome is Outcome.INTERNAL_ERROR:
            return [_internal(rule, finding)]
        if finding.outcome is Outcome.FAIL:
            consumers = list(rule.consumers if finding.consumers is None else finding.consumers)
            level = Level.ERROR if options.consumers.intersection(consumers) else finding.level or level
            blame = finding.blame or rule.blame or default_blame or Blame.UNKNOWN
        key = (finding.outcome, finding.cause, level, blame)
        if (result := results.get(key)) is None:
            result = results[key] = Result(rule.id, finding.outcome, level, blame, 0, finding.message)
            result.evidence, result.cause, result.remedy = dict(finding.evidence), finding.cause, finding.remedy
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
    return _internal(rule, own_fault(error))


def _internal(rule: Rule, fault: Finding) -> Result:
    return replace(verdict(rule, fault.outcome, fault.message, cause=fault.cause), evidence=fault.evidence)


def unreadable_file(error: Malformed) -> Result:
    result = verdict(headers_readable, Outcome.FAIL, str(error))
    result.evidence["offset"] = error.offset
    return result


def judge_file(rules: Sequence[Rule], file: File) -> list[Result]:
    headers = _file_results(headers_readable, file)
    if headers[0].outcome is not Outcome.PASS:
        return headers
    if file.elf.linked and file.elf.sections_of_type(SHT_LLVM_PART_EHDR):
        reason = "it holds several of LLD's partitions; llvm-objcopy --extract-main-partition makes it an ELF file"
        return [verdict(headers_readable, Outcome.NOT_CHECKED, reason, cause="partitions")]
    if any(table.flags & SHF_COMPRESSED for table in file.elf.sections_of_type(SHT_SYMTAB)):
        return [verdict(headers_readable, Outcome.NOT_CHECKED, "its symbol table is compressed", cause="compressed")]
    concerned = {area.name for area in areas_concerned(file)}
    results = [result for rule in rules if rule.area in concerned for result in _file_results(rule, file)]
    return without_repeated_damage(results)


@memoised
def areas_concerned(file: File) -> list[Area]:
    try:
        return [area for area in areas().values() if area.concerns(file)]
    except Exception:  # noqa: BLE001  # the rules meet the same damage or fault, and report it
        return list(areas().values())


def judge_link(rules: Sequence[Rule], link: Link) -> list[Result]:
    results = [
        _excused(rule, result, link) for rule in rules for result in judge(rule, link, link.options, Blame.LINKER)
    ]
    return without_repeated_damage(results)


def judge_build(rules: Sequence[Rule], build: Build) -> list[Result]:
    last = build.links[-1] if build.links else None
    results = [
        _excused(rule, result, last)
        for rule in rules
        for result in judge(rule, build, build.options, Blame.LINKER if last else Blame.ASSEMBLER)
    ]
    return without_repeated_damage(results)


def without_repeated_damage(results: list[Result]) -> list[Result]:
    """Many rules may meet the same damage. It is reported once, in the place of that rule's pass."""
    damage = next((r for r in results if r.rule == contents_readable.id and r.outcome is Outcome.FAIL), None)
    results = [r for r in results if r.rule != contents_readable.id or r is damage] if damage else results
    return out_of_memory_once(results)


def out_of_memory_once(results: list[Result]) -> list[Result]:
    """Each rule that asks for the same table runs out anew."""
    first = next((r for r in results if r.cause == OUT_OF_MEMORY), None)
    return [r for r in results if r.cause != OUT_OF_MEMORY or r is first] if first else results


def judge(rule: Rule, subject: object, options: Options, default_blame: Blame | None = None) -> list[Result]:
    findings = evaluate(rule, subject)
    if not findings:
        return []
    if len(findings) == 1 and (only := findings[0]).outcome is Outcome.PASS:
        return [Result(rule.id, only.outcome, rule.level, examined=only.count)] if only.count else []
    if not is_damage(findings):
        return fold(rule, findings, options, default_blame)
    damage = verdict(contents_readable, Outcome.FAIL, findings[0].message)
    damage.evidence["offset"] = findings[0].evidence["offset"]
    return [damage, verdict(rule, Outcome.NOT_CHECKED, f"the file is damaged: {damage.message}", cause=DAMAGED)]


def _file_results(rule: Rule, file: File) -> list[Result]:
    if file.made_by is None:
        return judge(rule, file, file.options, rule.origin if file.elf.relocatable else None)
    return [_traced_to_its_writer(rule, result, file.made_by) for result in judge(rule, file, file.options)]


def _traced_to_its_writer(rule: Rule, result: Result, step: Step) -> Result:
    if result.outcome is not Outcome.FAIL or result.blame is not Blame.UNKNOWN or rule.blame is not None:
        return _excused(rule, result, step)
    if isinstance(step, Link) and any(
        faults.explain(step, rule, result.cause) for faults in areas()[rule.area].declared(InputFaults)
    ):
        return replace(result, blame=Blame.PRODUCER)
    for file in step.inputs:
        for earlier in _file_results(rule, file):
            is_same = earlier.rule == result.rule and earlier.outcome in (Outcome.FAIL, Outcome.UNSUPPORTED)
            # Asked last, because it decodes every section header of the input.
            if is_same and areas()[rule.area] in areas_concerned(file):
                return replace(result, outcome=earlier.outcome, blame=earlier.blame)
    return _excused(rule, replace(result, blame=rule.origin if step.role.translates else step.role.blame), step)


def _excused(rule: Rule, result: Result, step: Step | None) -> Result:
    """A linker that lacks a feature does not violate that feature's rules."""
    accused = (
        result.outcome is Outcome.FAIL and result.blame is Blame.LINKER and result.cause not in rule.despite_feature
    )
    if accused and rule.feature and isinstance(step, Link) and not step.features(rule.feature):
        return replace(result, outcome=Outcome.UNSUPPORTED, blame=Blame.UNKNOWN)
    return result
