"""The unwind state at a place, from ORC, `.eh_frame` or SFrame."""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import add
from typing import NamedTuple

from conformance.arch import architecture_of
from conformance.base import constants as c
from conformance.formats.code.disassembly import decode_rows
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.jumplabel.space import Space, space_of
from conformance.formats.memo import memoised
from conformance.formats.relocations import relocations_of

_ORC_ENTRY = struct.Struct("<hhH")
_LONGEST_ROW = 8192
_ORC_BASES = {1: "prev_sp", 2: "rdx", 3: "rdi", 4: "rbp", 5: "rsp", 6: "r10", 7: "r13", 8: "(rbp)", 9: "(rsp)"}


class State(NamedTuple):
    base: Hashable
    """States with different bases cannot be compared."""
    value: Hashable
    text: str


Lookup = Callable[[int], State | None]


def unwind_tables(space: Space) -> dict[str, Lookup]:
    """By name. A damaged `.eh_frame` or SFrame table is another area's finding, and tells nothing here."""
    elf = space.elf
    tables: dict[str, Lookup] = {}
    if orc := _orc_of(elf):
        tables["ORC"] = orc.at
    if elf.section(".eh_frame"):
        tables[".eh_frame"] = _forgiving(_cfi(space))
    if elf.section(".sframe"):
        tables["SFrame"] = _forgiving(_sframe(space))
    return tables


def proven_instruction_starts(space: Space, places: Iterable[int]) -> set[int]:
    """Those places that decoding reaches from the ORC entry before them, which is far less than from their function."""
    orc = _orc_of(space.elf)
    proven: set[int] = set()
    last = 0
    for place in sorted(places):
        row = orc.start_before(place) if orc else None
        if row is not None and place - (anchor := max(row, last)) < _LONGEST_ROW:
            code = space.read(anchor, place - anchor)
            if decode_rows(space.elf, code, 0, thumb=False)[1] == place - anchor:
                proven.add(last := place)
    return proven


@memoised
def _orc_of(elf: Elf) -> "_Orc | None":
    places, entries = elf.section(".orc_unwind_ip"), elf.section(".orc_unwind")
    return _Orc(space_of(elf), places, entries) if places and entries and elf.machine == c.EM_X86_64 else None


def _forgiving(lookup: Lookup) -> Lookup:
    def at(place: int) -> State | None:
        try:
            return lookup(place)
        except Malformed:
            return None

    return at


def _cfa(elf: Elf, register: int, offset: int) -> State:
    architecture = architecture_of(elf)
    name = architecture.register_name(register) if architecture else f"r{register}"
    return State(register, offset, f"CFA {name}{offset:+}")


def _cfi(space: Space) -> Lookup:
    from conformance.formats.cfi import Fde, frame_table

    steps: dict[Fde, tuple[list[int], list[State | None]]] = {}

    def at(place: int) -> State | None:
        address, section = space.split(place)
        # Where the linker may shorten code, an object's rows advance by relocations.
        if (section and space.elf.machine == c.EM_RISCV) or not (fde := frame_table(space.elf).at(address, section)):
            return None
        if fde not in steps:
            offsets, nodes = fde.steps()
            rules = (node.state.cfa for node in nodes)
            steps[fde] = (
                offsets,
                [None if r.expression or r.register is None else _cfa(space.elf, r.register, r.offset) for r in rules],
            )
        offsets, states = steps[fde]
        return states[bisect_right(offsets, address - fde.start, 1) - 1]

    return at


def _sframe(space: Space) -> Lookup:
    from conformance.formats.sframe import Function, Row, sframe_of

    rows: dict[Function, list[Row]] = {}

    def at(place: int) -> State | None:
        address, section = space.split(place)
        sframe = sframe_of(space.elf)
        function = sframe.function_at(address, section)
        # Tables that a linker merely concatenated do not say which code they describe.
        if function is None or function.repeats or (section is None and len(sframe.tables) > 1):
            return None
        if function not in rows:
            rows[function] = function.rows()
        index = bisect_right(rows[function], address - function.start, key=lambda row: row.offset)
        cfa = rows[function][index - 1].frame.cfa if index else None
        return None if cfa is None or cfa.load or cfa.base is None else _cfa(space.elf, cfa.base, cfa.offset)

    return at


class _Orc:
    """Entries are compared whole, so the meaning of their flag bits, which has changed, does not matter."""

    def __init__(self, space: Space, places: Section, entries: Section) -> None:
        elf = space.elf
        self._space = space
        self._entries = elf.data(entries)
        count = min(places.size // 4, len(self._entries) // _ORC_ENTRY.size)
        indices: Sequence[int] = range(count)
        if elf.relocatable:
            targets = {r.offset // 4: r.target for r in relocations_of(elf, places)}
            starts = [space.place(*target) if (target := targets.get(index)) else 0 for index in indices]
        else:
            stored = struct.unpack(f"<{count}i", elf.read(places.offset, 4 * count, places.name))
            starts = list(map(add, stored, range(places.address, places.address + 4 * count, 4)))
        self._starts = sorted(starts)
        self._indices = indices if self._starts == starts else sorted(indices, key=starts.__getitem__)

    def start_before(self, place: int) -> int | None:
        after = bisect_right(self._starts, place)
        return self._starts[after - 1] if after else None

    def at(self, place: int) -> State | None:
        after = bisect_right(self._starts, place)
        if not after or self._space.distance(self._starts[after - 1], place) is None:
            return None
        # The mark that ends one section's entries can share its address with the first of the next.
        tied = self._indices[bisect_left(self._starts, self._starts[after - 1], max(0, after - 4), after) : after]
        entries = [_ORC_ENTRY.unpack_from(self._entries, index * _ORC_ENTRY.size) for index in tied]
        defined = {entry for entry in entries if entry[2] & 15}
        if len(defined) != 1:
            return None
        sp_offset, bp_offset, bits = entry = defined.pop()
        text = f"CFA {_ORC_BASES.get(bits & 15, 'base')}{sp_offset:+}, rbp at {bp_offset:+}, bits {bits:#x}"
        return State(None, entry, text)
