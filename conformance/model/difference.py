"""What a comparison yields: differences, counts of what was compared, and what could not be."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

K = TypeVar("K")
ABSENT, PRESENT = "absent", "present"


class Kind(StrEnum):
    INTERFACE = "interface"
    SYMBOLS = "symbols"
    CONTENTS = "contents"
    REFERENCES = "references"
    PERMISSIONS = "permissions"
    CONSTRUCTORS = "constructors"
    UNWIND = "unwind"
    PROBES = "probes"
    JUMP_LABELS = "jump-labels"
    SECTIONS = "sections"
    GROUPS = "groups"
    DEBUG = "debug"
    RULES = "rules"


@dataclass(frozen=True)
class Difference:
    kind: Kind
    cause: str
    """A stable slug."""
    title: str
    """The same in words."""
    name: str
    first: str
    second: str
    harmful: bool
    """It changes what a program does, or breaks a reader."""

    @property
    def change(self) -> str:
        return f"{self.name}: {self.first} -> {self.second}"

    def __str__(self) -> str:
        return f"{self.title}: {self.change}"


class Cause(NamedTuple):
    kind: Kind
    slug: str
    title: str
    harmful: bool = True

    def __call__(self, name: str, first: object, second: object, *, harmful: bool = True) -> Difference:
        """`harmful` can only excuse."""
        shown = (ABSENT if value is None else str(value) for value in (first, second))
        return Difference(self.kind, self.slug, self.title, name, next(shown), next(shown), self.harmful and harmful)


class Compared(NamedTuple):
    kind: Kind
    number: int = 1


class Skipped(NamedTuple):
    kind: Kind
    reason: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.reason}"


Remarks = Iterator[Difference | Compared | Skipped]


@dataclass
class Differences:
    differences: list[Difference] = field(default_factory=list)
    compared: Counter[Kind] = field(default_factory=Counter)
    skipped: list[Skipped] = field(default_factory=list)
    is_one_link: bool = False

    def take(self, remarks: Iterable[Difference | Compared | Skipped]) -> None:
        for remark in remarks:
            if isinstance(remark, Difference):
                self.differences.append(remark)
            elif isinstance(remark, Skipped):
                self.skipped.append(remark)
            elif remark.number:
                self.compared[remark.kind] += remark.number

    @property
    def harmful(self) -> list[Difference]:
        return [one for one in self.differences if one.harmful]


def by_cause(differences: Iterable[Difference]) -> list[list[Difference]]:
    """The harmful first."""
    groups: dict[tuple[bool, str], list[Difference]] = {}
    for one in sorted(dict.fromkeys(differences), key=lambda one: not one.harmful):
        groups.setdefault((one.harmful, one.cause), []).append(one)
    return list(groups.values())


def unequal(first: Mapping[K, Any], second: Mapping[K, Any]) -> Iterator[tuple[K, Any, Any]]:
    """Each key with its two values, of which an absent one is None."""
    for key in dict.fromkeys((*first, *second)):
        if first.get(key) != second.get(key):
            yield key, first.get(key), second.get(key)
