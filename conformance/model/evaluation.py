"""The one way to run a rule, for commands and for other rules."""

from conformance.base.errors import OverLimit
from conformance.formats.cursor import Malformed
from conformance.model.finding import Finding, ok
from conformance.model.rule import Rule
from conformance.model.vocabulary import Outcome

DAMAGED = "damaged"
OUT_OF_MEMORY = "out-of-memory"
_OVER_LIMIT = "over-limit"
# Looking up a member of an enum takes as long as a call.
_PASS = Outcome.PASS


def evaluate(rule: Rule, subject: object) -> list[Finding]:
    """A rule's findings, worked out once for each subject. It never raises: the error is then the only finding."""
    memo: dict[object, list[Finding]] = getattr(subject, "memo", {})
    if rule not in memo:
        try:
            memo[rule] = _collect(rule, subject)
        except Malformed as error:
            evidence = {"offset": error.offset, "problem": error.problem}
            memo[rule] = [Finding(Outcome.NOT_CHECKED, str(error), cause=DAMAGED, evidence=evidence)]
        except OverLimit as error:
            memo[rule] = [Finding(Outcome.NOT_CHECKED, str(error), cause=_OVER_LIMIT)]
        except Exception as error:  # noqa: BLE001  # one rule's fault must not lose the other results
            memo[rule] = [own_fault(error)]
    return memo[rule]


def failures(rule: Rule, subject: object) -> list[Finding]:
    """For a rule that builds on another. If that one broke off, so does the caller."""
    findings = evaluate(rule, subject)
    if is_damage(findings):
        raise Malformed(findings[0].evidence["problem"], findings[0].evidence["offset"])
    if findings and findings[0].cause == _OVER_LIMIT:
        raise OverLimit(findings[0].message)
    if findings and findings[0].cause == OUT_OF_MEMORY:
        raise MemoryError
    if findings and findings[0].outcome is Outcome.INTERNAL_ERROR:
        raise RuntimeError(f"it builds on {rule.id}: {findings[0].message}")
    return [finding for finding in findings if finding.outcome is Outcome.FAIL]


def is_damage(findings: list[Finding]) -> bool:
    return len(findings) == 1 and findings[0].cause == DAMAGED and "problem" in findings[0].evidence


def own_fault(error: Exception) -> Finding:
    import traceback

    if isinstance(error, MemoryError):
        return Finding(Outcome.INTERNAL_ERROR, "elfconform ran out of memory", cause=OUT_OF_MEMORY)
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    where = [f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames]
    message = f"a fault in elfconform: {type(error).__name__}: {error}"
    return Finding(Outcome.INTERNAL_ERROR, message, evidence={"where": where})


def _collect(rule: Rule, subject: object) -> list[Finding]:
    """Plain passes become one for each subject named, because there may be millions."""
    findings = []
    passes: dict[str, Finding] = {}
    for finding in rule.judge(subject):
        if finding.message or finding.outcome is not _PASS:
            findings.append(finding)
        elif first := passes.get(finding.subject):
            first.count += finding.count
        else:
            passes[finding.subject] = ok(finding.count, subject=finding.subject)
    return [*findings, *passes.values()]
