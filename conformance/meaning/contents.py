"""The bytes that a linked file loads, and where the words among them lead."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from conformance.arch.relocations import Dynamic
from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.meaning.pair import Agreement, Pair
from conformance.meaning.side import Side, Target
from conformance.model.difference import Cause, Compared, Difference, Kind, Remarks

CODE = Cause(Kind.CONTENTS, "code", "code differs")
DATA = Cause(Kind.CONTENTS, "data", "initial data differs")
_ELSEWHERE = Cause(Kind.REFERENCES, "leads-elsewhere", "a reference leads elsewhere")
_REBOUND = Cause(Kind.REFERENCES, "interposition", "only one file lets the loader bind a reference")
_FIRST_CALL = Cause(Kind.REFERENCES, "first-call", "a lazy slot first leads elsewhere")
_SHOWN = 8


class _Range(NamedTuple):
    address: int
    data: bytes

    def number(self, side: Side, offset: int, size: int, *, signed: bool = False) -> int:
        return int.from_bytes(self.data[offset : offset + size], side.elf.order, signed=signed)


def contents(pair: Pair) -> Remarks:
    return _of_sections(pair) if pair.is_one_link else _of_variables(pair)


def misled(pair: Pair, name: str, first: Target | None, second: Target | None) -> Iterator[Difference]:
    agreement = pair.targets(first, second)
    if agreement.differs:
        cause = _REBOUND if agreement is Agreement.REBOUND else _ELSEWHERE
        yield cause(name, pair.first.describe(first), pair.second.describe(second))


def differing_offsets(first: bytes, second: bytes) -> list[int]:
    if first == second:
        return []
    offsets: list[int] = np.flatnonzero(np.frombuffer(first, np.uint8) != np.frombuffer(second, np.uint8)).tolist()
    return offsets


def shown_bytes(data: bytes, offset: int) -> str:
    return data[offset : offset + _SHOWN].hex(" ")


def _of_sections(pair: Pair) -> Remarks:
    for one, other in pair.contents.items():
        if one.has_bytes or other.has_bytes:
            first, second = _whole(pair.first, one), _whole(pair.second, other)
            yield from _ranges(pair, first, second, is_code=one.executable)


def _whole(side: Side, section: Section) -> _Range:
    return _Range(section.address, side.elf.raw_data(section).ljust(section.size, b"\0"))


def _of_variables(pair: Pair) -> Remarks:
    for one, other in pair.own_twins:
        is_variable = one.symbol.type in (c.STT_OBJECT, c.STT_TLS) and one.size == other.size
        is_copy = one.address in pair.first.copies or other.address in pair.second.copies
        # Linkers rewrite and merge what is in the tables of unwinding and properties.
        is_plain = one.section.type in (c.SHT_PROGBITS, c.SHT_NOBITS) and one.section.name != ".eh_frame"
        fits = one.section.holds(one.address, one.size) and other.section.holds(other.address, other.size)
        if is_variable and is_plain and fits and not is_copy and (one.section.has_bytes or other.section.has_bytes):
            first, second = (
                _Range(at.address, (side.read(at.address, at.size) * at.section.has_bytes).ljust(at.size, b"\0"))
                for side, at in ((pair.first, one), (pair.second, other))
            )
            yield from _ranges(pair, first, second, name=one.name)


def _ranges(pair: Pair, first: _Range, second: _Range, *, name: str = "", is_code: bool = False) -> Remarks:
    """Of equal size. One difference in bytes is enough for each."""
    size, word = len(first.data), pair.first.elf.word_size
    relocated = sorted({*_relocated(pair.first, first.address, size), *_relocated(pair.second, second.address, size)})
    for offset in relocated:
        here, there = first.address + offset, second.address + offset
        one, other = pair.first.pointer(here), pair.second.pointer(there)
        if pair.targets(one, other).differs:
            yield from misled(pair, _name(pair, name, first, offset), one, other)
        elif pair.is_one_link and _is_lazy(pair.first, here):
            yield from _first_call(pair, first, second, offset)
    yield Compared(Kind.REFERENCES, len(relocated))
    yield Compared(Kind.CONTENTS)
    settled = 0
    for offset in differing_offsets(first.data, second.data):
        nearest = bisect_left(relocated, offset - word + 1)
        if offset < settled or (nearest < len(relocated) and relocated[nearest] <= offset):
            continue
        if is_code and _is_padding(pair, first.address + offset):
            continue
        if not (settled := _end_of_reference(pair, first, second, offset)):
            yield _unexplained(pair, name, first, second, offset, CODE if is_code else DATA)
            return


def _name(pair: Pair, name: str, first: _Range, offset: int) -> str:
    if not name:
        return pair.first.name_of(first.address + offset)
    return f"{name}+{offset:#x}" if offset else name


def _relocated(side: Side, address: int, size: int) -> Iterator[int]:
    start, end = (bisect_left(side.relocated, edge) for edge in (address, address + size))
    return (place - address for place in side.relocated[start:end])


def _is_lazy(side: Side, address: int) -> bool:
    return side.relocations.get(address, (None,))[0] is Dynamic.JUMP_SLOT and side.is_lazy


def _first_call(pair: Pair, first: _Range, second: _Range, offset: int) -> Remarks:
    word = pair.first.elf.word_size
    one, other = first.number(pair.first, offset, word), second.number(pair.second, offset, word)
    if one and pair.places(one, other).differs:
        yield _FIRST_CALL(_name(pair, "", first, offset), pair.first.name_of(one), pair.second.name_of(other))


def _is_padding(pair: Pair, address: int) -> bool:
    """Without an id, two links may pass for one, and each linker fills gaps in its own way."""
    anchors = pair.first.own_anchors
    before = next(iter(anchors.near(address, 1)), None)
    is_gap = before and before.size and before.section.holds(address) and not anchors.holding(address)
    return bool(is_gap) and pair.first.lists_symbols and not pair.has_one_id


def _end_of_reference(pair: Pair, first: _Range, second: _Range, offset: int) -> int:
    """Of a field over that byte in which the linker put an address or a distance to one place; else 0."""
    for size in dict.fromkeys((pair.first.elf.word_size, 4)):
        aligned = offset - (first.address + offset) % size
        for start in dict.fromkeys((aligned, *range(offset, offset - size, -1))):
            if not 0 <= start <= len(first.data) - size:
                continue
            for agreement, may_be_unnamed in _readings(pair, first, second, start, size):
                is_likely = agreement is Agreement.UNKNOWN and may_be_unnamed and start == aligned
                if agreement is Agreement.SAME or is_likely:
                    return start + size
    return 0


def _readings(pair: Pair, first: _Range, second: _Range, start: int, size: int) -> Iterator[tuple[Agreement, bool]]:
    """The field as an address, as a distance from itself, and as one from the start of its table."""
    sides = (pair.first, first), (pair.second, second)
    for origin in (None, start, 0):
        one, other = (
            own.number(side, start, size)
            if origin is None
            else own.address + origin + own.number(side, start, size, signed=True) & side.wrap
            for side, own in sides
        )
        homes = [side.section_at(at) or side.section_at(at - 1) for side, at in pair.both(one, other)]
        is_code = all(home and home.executable for home in homes)
        is_fixed = origin is None and not pair.first.moves
        if is_fixed and not all(homes) and all(side.elf.load_at(at) for side, at in pair.both(one, other)):
            # Such as the address of the ELF header.
            yield Agreement.UNKNOWN, not pair.is_one_link
        elif all(homes) and pair.is_one_link:
            yield pair.places(one, other), False
        elif all(homes) and (is_fixed or origin is not None):
            is_far = origin is not None and not any(abs(at - own.address) < 256 for at, own in ((one, first),))
            yield pair.targets(pair.first.target(one), pair.second.target(other)), is_fixed or (is_code and is_far)


def _unexplained(pair: Pair, name: str, first: _Range, second: _Range, offset: int, cause: Cause) -> Difference:
    word = pair.first.elf.word_size
    start = offset - (first.address + offset) % word
    if cause is DATA and not pair.first.moves and 0 <= start <= len(first.data) - word:
        one, other = pair.first.pointer(first.address + start), pair.second.pointer(second.address + start)
        if one and one.address and pair.first.section_at(one.address):
            for difference in misled(pair, _name(pair, name, first, start), one, other):
                return difference
    return cause(_name(pair, name, first, offset), shown_bytes(first.data, offset), shown_bytes(second.data, offset))
