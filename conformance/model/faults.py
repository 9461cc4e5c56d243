"""The catalogue of known faults, and which fault a result belongs to. docs/faults.md is the reference."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from conformance.base.errors import UserError
from conformance.base.places import CORPUS
from conformance.formats.text import parse_toml, read_text
from conformance.model.products import ASSEMBLERS, POST_PROCESSORS
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Blame, Level, Outcome

FORMAT = 1


class Standing(StrEnum):
    CONFIRMED = "confirmed"
    DISPUTED = "disputed"
    DELIBERATE = "deliberate"


class _Table(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    pass


class Symptom(_Table, frozen=True):
    """A kind of result. Each key is a pattern."""

    rule: str
    cause: str = "*"
    cases: tuple[str, ...] = ("*",)


class Ruling(_Table, frozen=True):
    """What is known of a defect in one product."""

    standing: Standing
    upstream: tuple[str, ...] = ()
    fixed_in: str = ""
    """A release that upstream says has the fix, and that cannot be pinned."""
    remark: str = ""
    seen_in: tuple[str, ...] = ()
    """Of a post-processor, which has no history: the releases that showed it."""


class Defect(_Table, frozen=True):
    """A misbehaviour, which is a separate fault in each product that has it."""

    name: str
    title: str
    level: Level
    effect: str
    case: str
    expected: str
    test: str
    """Shell commands that follow the case's steps, and succeed exactly if the defect shows."""
    checked_with: str
    symptoms: tuple[Symptom, ...]
    tools: dict[str, Ruling]
    target: str = "x86_64"
    assembler: str = ""
    """The one whose objects bring it out, if not any."""
    common: bool = False
    """Every linker does it on purpose, so it counts against none, not even one that is not listed."""

    def shows_as(self, result: Result, case: str | None) -> bool:
        """With no `case`, in whichever; the symptom must then name the rule itself."""
        return any(
            fnmatchcase(result.rule, symptom.rule)
            and fnmatchcase(cause_of(result), symptom.cause)
            and (any(fnmatchcase(case, one) for one in symptom.cases) if case else symptom.rule == result.rule)
            for symptom in self.symptoms
        )


class _Catalogue(_Table, frozen=True):
    format: int
    defect: tuple[Defect, ...] = ()
    withdrawn: dict[str, str] = {}


@dataclass(frozen=True, eq=False)
class KnownFault:
    product: str
    defect: Defect
    ruling: Ruling

    @property
    def id(self) -> str:
        return f"{self.product}-{self.defect.name}"

    @property
    def blame(self) -> Blame:
        if self.product in POST_PROCESSORS:
            return Blame.POST_PROCESSOR
        return Blame.ASSEMBLER if self.product in ASSEMBLERS else Blame.LINKER


def read_catalogue(path: Path) -> dict[str, KnownFault]:
    defects = _read(path).defect
    faults = [KnownFault(product, defect, ruling) for defect in defects for product, ruling in defect.tools.items()]
    return {fault.id: fault for fault in faults}


def _read(path: Path) -> _Catalogue:
    document = parse_toml(read_text(path), path)
    if isinstance(document.get("format"), int) and document["format"] > FORMAT:
        raise UserError(f"{path}: fault catalogue format {document['format']} needs a newer elfconform")
    try:
        return msgspec.convert(document, _Catalogue)
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: {error}") from None


@functools.cache
def known_faults() -> dict[str, KnownFault]:
    return read_catalogue(CORPUS / "faults.toml")


@functools.cache
def withdrawn_faults() -> dict[str, str]:
    """By id, why what was once catalogued is no fault. Users' files may still name it."""
    return _read(CORPUS / "faults.toml").withdrawn


def cause_of(result: Result) -> str:
    """A crash or a hang has no cause but itself."""
    return result.cause if result.outcome is Outcome.FAIL else result.outcome.value


def blamed_tools(subject: Subject, result: Result) -> list[str]:
    """Several only where a case has a second tool, and the result does not say which of them it blames."""
    if result.blame is Blame.LINKER:
        names = [subject.linker or subject.about.get("linker"), *subject.slots.values()]
    elif result.blame is Blame.ASSEMBLER:
        names = [subject.assembler, *subject.slots.values()]
    else:
        names = [result.evidence.get("tool") if result.blame is Blame.POST_PROCESSOR else None]
    return list(dict.fromkeys(filter(None, names)))


def known_fault(product: str, subject: Subject, result: Result, cases_run: Collection[str]) -> KnownFault | None:
    """The first entry that matches. A real link or a file matches none, as nothing shows that its cause is the same."""
    case = subject.case or subject.seen_in
    entries = known_faults().values() if case and result.outcome.is_finding else ()
    own = [fault for fault in entries if (fault.product, fault.blame) == (product, result.blame)]
    exact = (fault for fault in own if fault.defect.shows_as(result, case))
    # In a partial run, a fault whose own case was left out turns up in any other.
    left_out = (fault for fault in own if subject.seen_in and fault.defect.case not in cases_run)
    return next(exact, None) or next((fault for fault in left_out if fault.defect.shows_as(result, None)), None)


def unlisted_id(party: str, subject: Subject, result: Result) -> str:
    """The id of a failure that the catalogue does not have: its product, rule, cause and phase."""
    return "/".join(filter(None, (party, result.rule, cause_of(result), subject.phase)))
