"""What the checks of the layout found."""

from collections import Counter, defaultdict
from collections.abc import Collection
from enum import Enum
from typing import NamedTuple

_SHOWN = 3


class Check(Enum):
    """Each has a rule. The value says what stays in doubt where it is undecided."""

    INPUTS = "where some input sections go"
    OUTPUTS = "the addresses of some output sections"
    LOADS = "some load addresses"
    SYMBOLS = "the values of some assigned symbols"
    DATA = "some data statements"
    SEGMENTS = "some segments"
    CONDITIONS = "some assertions"
    OWN_SYMBOLS = "the linker's own symbols"
    OPTIONS = "the addresses that are asked for"


class Breach(NamedTuple):
    cause: str
    message: str


class Ledger:
    def __init__(self, *, is_lenient: bool) -> None:
        """`is_lenient` if the linker was told to write its output even after an error, so that it may be anything."""
        self.is_lenient = is_lenient
        self.passed: Counter[Check] = Counter()
        self.breaches: dict[Check, list[Breach]] = defaultdict(list)
        self.undecided: dict[Check, list[str]] = defaultdict(list)
        """The statements, each with its file and line."""

        self.written: list[tuple[int, int]] = []
        """The address and size of each data statement that holds."""

    def note(self, check: Check, holds: bool | None, statement: object, cause: str, problem: str) -> None:
        if holds is None or (self.is_lenient and not holds):
            self.undecided[check].append(str(statement))
        elif holds:
            self.passed[check] += 1
        else:
            self.breaches[check].append(Breach(cause, f"{statement} {problem}"))

    def add(self, other: "Ledger") -> None:
        self.passed += other.passed
        self.written += other.written
        for check, breaches in other.breaches.items():
            self.breaches[check] += breaches
        for check, places in other.undecided.items():
            self.undecided[check] += places


def either(values: Collection[int]) -> str:
    shown = [f"{value:#x}" for value in sorted(values)[:_SHOWN]]
    return " or ".join(shown) + (" or others" if len(values) > _SHOWN else "")
