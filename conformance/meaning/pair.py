"""Which place of one file is which of another."""

import re
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from conformance.arch.relocations import Dynamic
from conformance.base import constants as c
from conformance.formats.buildid import build_id
from conformance.formats.elf import Elf, Section
from conformance.meaning.side import Anchor, Anchors, Side, Target, is_content, is_linkers

_TEXT = re.compile(rb"[\t\n -~]{3,}\0")
_LONGEST_TEXT = 256


class Agreement(Enum):
    SAME = auto()
    UNKNOWN = auto()
    ELSEWHERE = auto()
    REBOUND = auto()
    """One file binds a name itself, and the other leaves it to the loader."""

    @property
    def differs(self) -> bool:
        return self in (Agreement.ELSEWHERE, Agreement.REBOUND)


class Twins(NamedTuple):
    first: Anchor
    second: Anchor

    @property
    def shift(self) -> int:
        return self.second.address - self.first.address


class Pair:
    """Files of one link are paired by section and offset. Others are paired by the symbols that both have."""

    def __init__(self, first: Side, second: Side, *, relinked: bool = False) -> None:
        self.first, self.second = first, second
        self.sections = {one: second.sections[key] for key, one in first.sections.items() if key in second.sections}
        self.contents = {one: other for one, other in self.sections.items() if is_content(one)}
        self.ids = build_id(first.elf), build_id(second.elf)
        self.is_one_link = not relinked and self._has_one_shape() and self._has_one_origin()

    @cached_property
    def shift(self) -> int:
        """How far the bulk of the image moved."""
        bulk = max(self.contents, key=lambda one: (one.executable, one.size), default=None)
        return self.shift_of(bulk) if bulk else 0

    def shift_of(self, section: Section) -> int:
        return self.sections[section].address - section.address

    def _has_one_shape(self) -> bool:
        if any(one.size != other.size for one, other in self.contents.items()):
            return False
        if self.first.elf.relocatable:
            indices = [other.index for other in self.contents.values()]
            return indices == sorted(indices) and not any(twins.shift for twins in self.twins.values())
        last = max(self.contents, key=lambda one: one.address, default=None)
        return (last is None or self.shift_of(last) == self.shift) and (self.first.moves or not self.shift)

    def _has_one_origin(self) -> bool:
        first, second = self.first.elf, self.second.elf
        if self.has_one_id:
            return True
        if all(self.ids):
            code = (pair for pair in self.contents.items() if pair[0].executable)
            return _marks(first) == _marks(second) and all(first.data(a) == second.data(b) for a, b in code)
        lost_its_marks = not any(_marks(second)) and _extents(first) == _extents(second)
        return _marks(first) == _marks(second) or lost_its_marks

    @property
    def has_one_id(self) -> bool:
        return bool(self.ids[0]) and self.ids[0] == self.ids[1]

    @cached_property
    def twins(self) -> dict[str, Twins]:
        """Linkers list an ifunc at its resolver or at its stub, so those of unlike types are left out."""
        others = self.second.anchors
        both = (Twins(one, others[name]) for name, one in self.first.anchors.items() if name in others)
        return {pair.first.name: pair for pair in both if pair.first.symbol.type == pair.second.symbol.type}

    @cached_property
    def own_twins(self) -> list[Twins]:
        """Those that came from the inputs, with one name for each pair of places."""
        places = {
            (pair.first.address, pair.second.address, pair.first.size, pair.first.section): pair
            for name, pair in self.twins.items()
            if not is_linkers(name)
        }
        return list(places.values())

    @cached_property
    def functions(self) -> list[Twins]:
        sized = (pair for pair in self.own_twins if pair.first.size and pair.second.size)
        return [pair for pair in sized if pair.first.symbol.type == c.STT_FUNC and pair.first.section.executable]

    @cached_property
    def _function_names(self) -> set[str]:
        return {
            name for name, pair in self.twins.items() if pair.first.symbol.type == c.STT_FUNC and not is_linkers(name)
        }

    @cached_property
    def shared(self) -> tuple[Anchors, Anchors]:
        """The anchors of each side that have a twin."""
        pairs = [pair for pair in self.twins.values() if pair.first.symbol.type != c.STT_TLS]
        return Anchors(pair.first for pair in pairs), Anchors(pair.second for pair in pairs)

    def is_folded(self, first: int, second: int) -> bool:
        """Whether a linker may have made one function of several, whose records then describe any of them."""
        names = (side.own_anchors.names_at(address) for side, address in self.both(first, second))
        return not self.is_one_link and any(len(each) > 1 for each in names)

    def moved(self, address: int) -> int:
        """In files of one link, where a place of the first is in the second."""
        section = self.first.section_at(address)
        return address + (self.shift_of(section) if section in self.sections else self.shift)

    def places(self, first: int, second: int) -> Agreement:
        return self._by_sections(first, second) if self.is_one_link else self._by_symbols(first, second)

    def _by_sections(self, first: int, second: int) -> Agreement:
        section = self.first.section_at(first)
        if second == self.moved(first):
            return Agreement.SAME
        # Just past a variable there may be a table that moved.
        is_strict = section in self.contents and section.executable
        return Agreement.SAME if second == first + self.shift and not is_strict else Agreement.ELSEWHERE

    def _by_symbols(self, first: int, second: int) -> Agreement:
        names = self.shared[0].names_at(first), self.shared[1].names_at(second)
        if not names[0].isdisjoint(names[1]):
            return Agreement.SAME
        if all(not self._function_names.isdisjoint(each) for each in names):
            return Agreement.ELSEWHERE
        # An address outside its own variable, or of one without a name, still moves as its neighbours do.
        for reach in (1, 8):
            near = (*self.shared[0].near(first, reach), *self.shared[1].near(second, reach))
            if any(self.twins[one.name].shift == second - first for one in near):
                return Agreement.SAME
        one, other = self.first.own_anchors.holding(first), self.second.own_anchors.holding(second)
        if not (one or other):
            return self._by_text(first, second)
        if not (one and other and one.name in self.twins and other.name in self.twins):
            return Agreement.UNKNOWN
        if self.twins[one.name].second.address == other.address:
            # Code may have been shortened or reordered, but nothing moves its start.
            is_rigid = not one.section.executable or max(first - one.address, second - other.address) <= 1
            return Agreement.ELSEWHERE if is_rigid and one.size == other.size else Agreement.UNKNOWN
        is_exact = min(first - one.address, second - other.address) <= self.first.relocator.mode_bit
        return Agreement.ELSEWHERE if is_exact and one.size and other.size else Agreement.UNKNOWN

    def _by_text(self, first: int, second: int) -> Agreement:
        """It only acquits: what follows a table, or an empty string, is some other string in each file."""
        one, other = (_TEXT.match(side.read(at, _LONGEST_TEXT)) for side, at in self.both(first, second))
        return Agreement.SAME if one and other and one[0] == other[0] else Agreement.UNKNOWN

    def both(self, first: int, second: int) -> tuple[tuple[Side, int], tuple[Side, int]]:
        return (self.first, first), (self.second, second)

    def targets(self, first: Target | None, second: Target | None) -> Agreement:
        if first is None or second is None:
            return self._with_a_constant(first, second)
        if self.is_one_link and first.start is not None and second.start is not None:
            return self.places(first.start, second.start)
        if first.names & second.names:
            return Agreement.SAME if first.addend == second.addend else self._unless_same_place(first, second)
        if {first.kind, second.kind} - {Dynamic.ADDRESS, Dynamic.IRELATIVE}:
            return Agreement.SAME if first == second else self._unknown
        if first.names and second.names:
            return self._unless_same_place(first, second)
        if first.names or second.names:
            return self._half_bound(first, second)
        if first.kind is not second.kind or first.address is None or second.address is None:
            return self._unknown
        return self.places(first.address, second.address)

    @property
    def _unknown(self) -> Agreement:
        """A tool that keeps the layout has no choices to make."""
        return Agreement.ELSEWHERE if self.is_one_link else Agreement.UNKNOWN

    def _with_a_constant(self, first: Target | None, second: Target | None) -> Agreement:
        side, target = (self.first, first) if first else (self.second, second)
        if target is None:
            return Agreement.UNKNOWN
        # Linkers may bind an undefined weak name to 0.
        anchor = None if target.address is None else side.own_anchors.holding(target.address)
        return Agreement.ELSEWHERE if anchor and anchor.name in self.twins else self._unknown

    def _unless_same_place(self, first: Target, second: Target) -> Agreement:
        if self.is_one_link or first.address is None or second.address is None:
            return Agreement.ELSEWHERE
        return Agreement.SAME if self.places(first.address, second.address) is Agreement.SAME else Agreement.ELSEWHERE

    def _half_bound(self, first: Target, second: Target) -> Agreement:
        (looked_up, bound), side = ((first, second), self.second) if first.names else ((second, first), self.first)
        if bound.address is None:
            return self._unknown
        anchor = side.own_anchors.holding(bound.address - looked_up.addend)
        if anchor and looked_up.names & side.own_anchors.names_at(anchor.address):
            return Agreement.REBOUND
        if first.address is not None and second.address is not None:
            return self.places(first.address, second.address)
        is_exact = anchor and anchor.size and anchor.name in self.twins and anchor.address == bound.address
        return Agreement.ELSEWHERE if is_exact else self._unknown


def _marks(elf: Elf) -> tuple[bytes, bool]:
    """What linkers sign their work with."""
    comment = elf.section(".comment")
    return elf.data(comment) if comment else b"", bool(elf.section(".note.gnu.gold-version"))


def _extents(elf: Elf) -> list[tuple[int, int]]:
    return [(load.address, load.memory_size) for load in elf.loads]
