"""Failing cells, gathered into faults: one root cause in one product, behind any number of cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from conformance.model.faults import (
    KnownFault,
    Standing,
    blamed_tools,
    cause_of,
    known_fault,
    known_faults,
    unlisted_id,
)
from conformance.model.history import history
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Blame, Level, Outcome, SourceKind
from conformance.report.digest import Digest
from conformance.report.matrix import slug
from conformance.report.tally import counted

if TYPE_CHECKING:
    from pandas import DataFrame

TOOLS = (Blame.LINKER, Blame.ASSEMBLER)
UNLISTED = "not in the catalogue"
COMMON = "common"
_IN_WORDS = {"confirmed": "checked by another tool"}


@dataclass(frozen=True, eq=False)
class Sighting:
    subject: Subject
    result: Result
    tool: str
    """Empty if no tool under test is blamed."""
    newness: tuple[object, ...] = ()
    """Orders the releases of a product, a copy of the host's before a pinned one of the same."""

    @property
    def case(self) -> str:
        return self.subject.case or self.subject.seen_in


@dataclass(eq=False, repr=False)
class Fault:
    id: str
    product: str
    blame: Blame
    known: KnownFault | None = None
    sightings: list[Sighting] = field(default_factory=list)
    """Empty for an entry of the catalogue."""

    def __repr__(self) -> str:
        return f"<Fault {self.id}: {self.level}, {counted(len(self.cases), 'case')}>"

    def _repr_html_(self) -> str:
        return Faults([self])._repr_html_()

    @cached_property
    def example(self) -> Sighting:
        """The one to show: in the smallest case, and with the newest release."""
        defect = self.known.defect if self.known else None

        def fitness(one: Sighting) -> tuple[object, ...]:
            is_smallest = defect is not None and one.case == defect.case
            has_target = one.subject.target == (defect.target if defect else "x86_64")
            is_plain = not one.subject.slots and not one.subject.seen_in
            return is_smallest, has_target, one.newness, is_plain, one.result.level.rank, -len(one.subject.reproducer)

        return max(self.sightings, key=fitness)

    @property
    def title(self) -> str:
        if self.known:
            return self.known.defect.title
        subject, message = self.example.subject, self.example.result.message
        return message if self.example.case else f"{PurePath(subject.subject).name}: {message}"

    @property
    def level(self) -> Level:
        if self.known and not self.sightings:
            return self.known.defect.level
        return max((one.result.level for one in self.sightings), key=lambda level: level.rank)

    @property
    def tools(self) -> list[str]:
        """For an entry of the catalogue, the pinned tools that have it."""
        if self.known and not self.sightings:
            return history().tools(self.known)
        return list(dict.fromkeys(one.tool for one in self.sightings if one.tool))

    @property
    def cases(self) -> list[str]:
        if self.known and not self.sightings:
            return [self.known.defect.case]
        return sorted({one.case for one in self.sightings if one.case})

    @property
    def rules(self) -> list[str]:
        return sorted({one.result.rule for one in self.sightings})

    @property
    def areas(self) -> list[str]:
        """Of the rules that show it."""
        return sorted({one.result.area for one in self.sightings})

    @property
    def upstream(self) -> list[str]:
        return list(self.known.ruling.upstream) if self.known else []

    @property
    def standing(self) -> str:
        return self.known.ruling.standing.value if self.known else UNLISTED

    @property
    def standing_in_words(self) -> str:
        return "common practice" if self.excuse == COMMON else _IN_WORDS.get(self.standing, self.standing)

    @cached_property
    def excuse(self) -> str:
        """Why it counts against nobody, if so."""
        if self.known:
            is_deliberate = self.known.ruling.standing is Standing.DELIBERATE
            return COMMON if self.known.defect.common else Standing.DELIBERATE.value * is_deliberate
        common = [one.defect for one in known_faults().values() if one.defect.common and one.blame is self.blame]
        is_common = all(any(defect.shows_as(one.result, one.case) for defect in common) for one in self.sightings)
        return COMMON * is_common

    @property
    def fixed_in(self) -> str:
        return (history().fixed_in(self.known) or self.known.ruling.fixed_in) if self.known else ""

    @property
    def releases(self) -> str:
        return history().summary(self.known) if self.known else ""

    @property
    def page(self) -> str:
        return f"faults/{slug(self.id)}.html"

    def of(self, tool: str) -> "Fault":
        """As one release of the product shows it."""
        own = [one for one in self.sightings if one.tool == tool]
        return Fault(self.id, self.product, self.blame, self.known, own)

    def to_json(self) -> dict[str, Any]:
        keys = ("id", "title", "level", "tools", "cases", "upstream", "product", "blame", "standing", "releases")
        line = {key: getattr(self, key) for key in keys}
        if self.known:
            defect = self.known.defect
            line |= {"effect": defect.effect, "smallest_case": defect.case, "checked_with": defect.checked_with}
        return line | {"rules": self.rules, "waived": bool(self.excuse), "fixed_in": self.fixed_in}


class Faults(list[Fault]):
    unjudged = ""
    """Why there could be none."""

    def __repr__(self) -> str:
        return f"<{counted(len(self), 'fault')}: {gravity_line(self)}>"

    def _repr_html_(self) -> str:
        from conformance.report.html import render

        return render("inline/faults.html", faults=self)

    def to_frame(self) -> "DataFrame":
        from conformance.report.frames import frame

        columns = (
            "id",
            "title",
            "level",
            "product",
            "blame",
            "standing",
            "tools",
            "cases",
            "rules",
            "upstream",
            "releases",
        )
        return frame(({name: getattr(fault, name) for name in columns} for fault in self), columns)


def catalogued_faults() -> list[Fault]:
    return gravest_first(Fault(one.id, one.product, one.blame, one) for one in known_faults().values())


def faults_in(digest: Digest) -> list[Fault]:
    """Every party's, gravest first."""
    faults: dict[str, Fault] = {}
    failures = list(_failures(digest))
    alone = {(tool, *_kind(result)) for _, result, tools in failures if len(tools) == 1 for tool in tools}
    for subject, result, tools in failures:
        # Of two tools in a cell, one that fails in this way by itself explains it. Otherwise the pair is blamed.
        culprit = next((tool for tool in tools if (tool, *_kind(result)) in alone), " + ".join(tools))
        product = digest.product_of(culprit) if culprit else result.blame.value
        known = known_fault(product, subject, result, digest.cases)
        fault_id = known.id if known else unlisted_id(product, subject, result)
        fault = faults.setdefault(fault_id, Fault(fault_id, product, result.blame, known))
        fault.sightings.append(Sighting(subject, result, culprit, digest.newness_of(culprit)))
    order = {tool.get("name"): position for position, tool in enumerate(digest.tools)}
    for fault in faults.values():
        fault.sightings.sort(key=lambda one: order.get(one.tool, len(order)))
    return gravest_first(faults.values())


def _failures(digest: Digest) -> Iterator[tuple[Subject, Result, list[str]]]:
    for subject in (*digest.cells(), *digest.habits, *digest.failing_files):
        for result in subject.results:
            is_proposal = digest.rule(result.rule)["source_kind"] == SourceKind.PROPOSAL
            if result.outcome.is_finding and not (is_proposal and result.outcome is Outcome.FAIL):
                yield (
                    subject,
                    result,
                    [tool for tool in blamed_tools(subject, result) if digest.has_role(tool, result.blame)],
                )


def _kind(result: Result) -> tuple[str, str]:
    return result.rule, cause_of(result)


def gravest_first(faults: Iterable[Fault]) -> list[Fault]:
    """Within a level, what is new comes first, and what is disputed or deliberate last."""
    standings = [UNLISTED, *Standing]
    return sorted(faults, key=lambda fault: (-fault.level.rank, standings.index(fault.standing), fault.id))


def faults_of(tool: str, faults: Iterable[Fault]) -> list[Fault]:
    """Those that are still open first, and last those that are fixed since, and waived."""
    own = gravest_first(fault.of(tool) for fault in faults if tool in fault.tools)
    return sorted(own, key=lambda fault: (bool(fault.excuse), bool(fault.fixed_in)))


def by_level(faults: Iterable[Fault]) -> Counter[Level]:
    """Of those that count."""
    return Counter(fault.level for fault in faults if not fault.excuse)


def gravity_line(faults: Sequence[Fault]) -> str:
    counts, waived = by_level(faults), sum(bool(fault.excuse) for fault in faults)
    parts = [counted(counts[level], level.value) for level in reversed(Level)]
    return ", ".join([*parts, *[f"{waived} waived"] * bool(waived)])
