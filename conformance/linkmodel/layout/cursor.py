"""What is known of a location counter: some addresses, a range that later observations narrow, or nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from conformance.linkmodel.layout.ledger import either
from conformance.linkmodel.layout.values import WRAP, NotKnown, aligned

Move = Callable[[int], int]
_MOST_ADDRESSES = 256
_MOST_CLAIMS = 64
_MOST_MOVES = 16


@dataclass(eq=False)
class _Unknown:
    """Where something of unknown size ends. Each observation that depends on it claims a part of the range."""

    first: int
    last: int
    claims: list[tuple[int, int]] = field(default_factory=list)

    def range(self, without: int | None = None) -> tuple[int, int]:
        claims = [(self.first, self.last), *(one for number, one in enumerate(self.claims) if number != without)]
        return max(low for low, _ in claims), min(high for _, high in claims)

    def least_with(self, move: Move, value: int) -> int:
        """The least start from which a growing `move` reaches the value."""
        low, high = self.first, self.last + 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if move(middle) >= value else (middle + 1, high)
        return low


class _Range(NamedTuple):
    unknown: _Unknown
    moves: tuple[Move, ...] = ()

    def at(self, start: int) -> int:
        for move in self.moves:
            start = move(start)
        return start

    def ends(self, without: int | None = None) -> tuple[int, int]:
        low, high = self.unknown.range(without)
        return self.at(low), self.at(high)

    def then(self, move: Move) -> "_Range":
        """Raises `NotKnown` if the values wrap around."""
        longer = _Range(self.unknown, (*self.moves, move))
        if longer.at(self.unknown.first) > longer.at(self.unknown.last):
            raise NotKnown
        return longer


class Meeting(NamedTuple):
    holds: bool | None
    cursor: "Cursor"
    """What is left of it."""
    is_pinned: Callable[[], bool] = lambda: True
    """Asked at the end: whether a nearby value would have been refuted."""


@dataclass(frozen=True)
class Cursor:
    addresses: frozenset[int] = frozenset()
    range: _Range | None = None

    @staticmethod
    def at(*addresses: int) -> "Cursor":
        return Cursor.among(addresses)

    @staticmethod
    def among(addresses: Iterable[int]) -> "Cursor":
        own = frozenset(address & WRAP for address in addresses)
        return Cursor(own) if len(own) <= _MOST_ADDRESSES else Cursor.between(min(own), max(own))

    @staticmethod
    def between(low: int, high: int) -> "Cursor":
        return Cursor(range=_Range(_Unknown(low, high))) if low < high else Cursor(frozenset([low]))

    @property
    def is_free(self) -> bool:
        return not self.addresses and not self.range

    @property
    def ends(self) -> tuple[int, int]:
        values = [*self.addresses, *(self.range.ends() if self.range else ())]
        return (min(values), max(values)) if values else (0, WRAP)

    def candidates(self) -> frozenset[int]:
        """Raises `NotKnown` unless they can be listed."""
        ends = set(self.range.ends()) if self.range else set()
        if self.is_free or len(ends) > 1:
            raise NotKnown
        return self.addresses | ends

    def __str__(self) -> str:
        low, high = self.range.ends() if self.range else (0, 0)
        return either(self.addresses | {low} if self.range else self.addresses) + (
            f" up to {high:#x}" if high > low else ""
        )

    def __or__(self, other: "Cursor") -> "Cursor":
        if self.is_free or other.is_free:
            return FREE
        listed = Cursor.among(self.addresses | other.addresses)
        ranges = list(dict.fromkeys(one.range for one in (self, other, listed) if one.range))
        if len(ranges) < 2:
            return Cursor(listed.addresses, next(iter(ranges), None))
        ends = [end for one in ranges for end in one.ends()]
        hull = Cursor.between(min(ends), max(ends))
        return Cursor(listed.addresses | hull.addresses, hull.range)

    def moved(self, moves: Sequence[Move], *, grows: bool = True) -> "Cursor":
        """By any one of some functions. `grows` says that each keeps the order of its arguments."""
        try:
            if self.is_free or not grows:
                return Cursor.among(move(address) for address in self.candidates() for move in moves)
            result = Cursor.among(move(address) for address in self.addresses for move in moves)
            for one in self._ranges_after(moves):
                moved = Cursor(range=one) if len(one.moves) < _MOST_MOVES else Cursor.between(*one.ends())
                result = moved if result.is_free else result | moved
        except NotKnown:
            return FREE
        return result

    def aligned(self, *alignments: int) -> "Cursor":
        """To any one of them."""
        return self.moved([lambda address, step=step: aligned(address, step) for step in set(alignments)])

    def plus(self, size: int) -> "Cursor":
        return self.moved([lambda address: address + size])

    def meet(self, moves: Sequence[Move], value: int, *, grows: bool = True) -> Meeting:
        """Whether one of some functions of the counter gives a value that was observed."""
        try:
            if self.is_free or not grows:
                left = Cursor.among(one for one in self.candidates() if any(move(one) == value for move in moves))
                return Meeting(False, self) if left.is_free else Meeting(True, left)
            addresses = frozenset(one for one in self.addresses if any(move(one) == value for move in moves))
            claims = [(claim, one) for one in self._ranges_after(moves) if (claim := _claim(one, value))]
        except NotKnown:
            return Meeting(None, self)
        if not claims:
            return Meeting(True, Cursor(addresses)) if addresses else Meeting(False, self)
        assert self.range
        unknown, number = self.range.unknown, len(self.range.unknown.claims)
        if number < _MOST_CLAIMS:
            unknown.claims.append((min(low for (low, _), _ in claims), max(high for (_, high), _ in claims)))
        return Meeting(True, replace(self, addresses=addresses), lambda: len(set(claims[0][1].ends(number))) == 1)

    def reaches(self, address: int, wrap: int = WRAP) -> bool | None:
        return self.meet([lambda own: own & wrap], address).holds

    def _ranges_after(self, moves: Sequence[Move]) -> list[_Range]:
        """The readings of both linkers nearly always agree, which a few samples show."""
        if not self.range:
            return []
        first, last = self.range.unknown.first, self.range.unknown.last
        samples = [min(one, last) for one in (first, first + 1, first + 5, (first + last) // 2, last)]
        ranges = [self.range.then(move) for move in moves]
        return list({tuple(map(one.at, samples)): one for one in ranges}.values())


FREE = Cursor()


def _claim(moved: _Range, value: int) -> tuple[int, int] | None:
    """The starts that lead to a value, if earlier claims leave any of them."""
    unknown = moved.unknown
    first, last = unknown.least_with(moved.at, value), unknown.least_with(moved.at, value + 1) - 1
    low, high = unknown.range()
    return (first, last) if max(first, low) <= min(last, high) else None
