"""What a rule yields: one finding for each thing it examined. The engine folds them into results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from conformance.model.vocabulary import Blame, Level, Outcome

if TYPE_CHECKING:
    from conformance.formats.elf import Section


@dataclass(slots=True)
class Finding:
    outcome: Outcome
    message: str = ""
    count: int = 1
    cause: str = ""
    level: Level | None = None
    blame: Blame | None = None
    consumers: Sequence[str] | None = None
    remedy: str = ""
    subject: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    at: "tuple[Section | None, int] | None" = None
    """The code that a failure is about: a section of an object and an offset, or None and an address."""


Findings = Iterator[Finding]
_PASS = Outcome.PASS


def ok(count: int = 1, *, subject: str = "") -> Finding:
    """`count` things were examined and are right. With a count of 0 this gives no result."""
    # By position, because this is the commonest call of a scan.
    return Finding(_PASS, "", count, "", None, None, None, "", subject, {})


def fail(
    message: str,
    *,
    cause: str = "",
    count: int = 1,
    level: Level | None = None,
    blame: Blame | None = None,
    consumers: Sequence[str] | None = None,
    remedy: str = "",
    subject: str = "",
    at: "tuple[Section | None, int] | None" = None,
    **evidence: Any,
) -> Finding:
    """One place that breaks the rule. The message says where, what is there, and what should be.

    Failures with one `cause` become one result. A cause is a short stable slug, free of addresses,
    because expectations match on it. `level`, `blame`, `consumers` and `remedy` override the rule's own.
    `subject` names the file at fault in a rule across files. `evidence` must be plain JSON values.
    """
    return Finding(Outcome.FAIL, message, count, cause, level, blame, consumers, remedy, subject, evidence, at)


def observed(choice: str, message: str, *, subject: str = "", **evidence: Any) -> Finding:
    """No rule decides. `choice` is a short stable slug for what the tool did; it is stored as the cause."""
    return Finding(Outcome.OBSERVED, message, cause=choice, subject=subject, evidence=evidence)


def unsupported(message: str, *, cause: str = "", **evidence: Any) -> Finding:
    """The tool lacks the feature, which is no violation."""
    return Finding(Outcome.UNSUPPORTED, message, cause=cause, evidence=evidence)


def not_checked(reason: str, *, cause: str = "", count: int = 1, subject: str = "", **evidence: Any) -> Finding:
    """The rule applies, but no verdict can be reached."""
    return Finding(Outcome.NOT_CHECKED, reason, count, cause, evidence=evidence, subject=subject)
