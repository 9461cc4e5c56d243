"""Every way in which control can reach given bytes of x86-64 code, other than by falling through.

All code is searched for bytes that could be a branch to them. Only the functions that hold such bytes,
and the function around the bytes themselves, are disassembled.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from conformance.formats.cfi import frame_table
from conformance.formats.code import Function, Instruction, code_bytes, function_at, listing_of
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.landing_pads import landing_pads
from conformance.formats.memo import memoised
from conformance.formats.relocations import relocations_of
from conformance.formats.stapsdt import x86
from conformance.formats.stapsdt.regions import labels, region_at
from conformance.formats.stapsdt.switch_tables import Resolver, relocated_words
from conformance.formats.symbols import defined_symbols

_CHUNK = 1 << 20
_SHORT_BRANCHES = frozenset((*range(0x70, 0x80), 0xE0, 0xE1, 0xE2, 0xE3, 0xEB))


class Span(NamedTuple):
    section: Section | None
    """Only in an object."""
    start: int
    end: int


class Entry(NamedTuple):
    kind: str
    """`branch`, `jump-table`, `landing-pad`, `symbol`, `label` or `address-taken`."""
    text: str
    """Says what leads in; the place that it leads to completes the sentence."""
    target: int


class Doubt(NamedTuple):
    cause: str
    text: str


@dataclass
class Ways:
    entries: list[Entry] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    """Why there may be more."""


@dataclass
class _Flow:
    """Where one function's own instructions and tables lead."""

    entries: dict[int, list[Entry]] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    parts: set[Function] = field(default_factory=set)
    """Other pieces of the same source function, such as its cold part."""

    def add(self, kind: str, text: str, target: int) -> None:
        self.entries.setdefault(target, []).append(Entry(kind, text, target))


def ways_into(elf: Elf, spans: Sequence[Span]) -> dict[Span, Ways]:
    found = {span: Ways() for span in spans}
    wanted: dict[tuple[Section | None, int], list[Ways]] = {}
    for span, ways in found.items():
        for place in range(span.start, span.end):
            wanted.setdefault((span.section, place), []).append(ways)
        _from_nearby(elf, span, ways)
    for section, way, target in _relocations_to(elf, wanted) if elf.relocatable else _references_to(elf, wanted):
        for ways in wanted[section, target]:
            if isinstance(way, Doubt):
                ways.doubts.append(way)
            elif way not in ways.entries[:8]:
                ways.entries.append(way)
    return found


def _from_nearby(elf: Elf, span: Span, ways: Ways) -> None:
    places = range(span.start, span.end)
    for place in places:
        for symbol in labels(elf, span.section).get(place, ()):
            kind = "label" if symbol.local and not symbol.type else "symbol"
            ways.entries.append(Entry(kind, f"symbol {symbol.name} names", place))
    own = region_at(elf, span.start - 1, span.section)
    if own is None:
        ways.doubts.append(Doubt("no-function", "no symbol or FDE bounds the code around it"))
        return
    own_flow = _flow(elf, own)
    for region in [own, *sorted(own_flow.parts, key=lambda part: part.start)]:
        flow = _flow(elf, region)
        ways.entries += [entry for place in places for entry in flow.entries.get(place, ())]
        ways.doubts += flow.doubts[:1]
    # A short branch may come from a neighbour.
    home = span.section or elf.section_at(span.start)
    first = max(span.start - 129, home.address if home and not span.section else 0)
    data = code_bytes(elf, first, span.end + 128 - first, span.section)
    for offset, opcode in enumerate(data[:-1]):
        target = first + offset + 2 + (data[offset + 1] ^ 0x80) - 0x80
        if opcode in _SHORT_BRANCHES and target in places and not own.holds(first + offset):
            for way in _confirmed(elf, first + offset, span.section, target):
                if isinstance(way, Doubt):
                    ways.doubts.append(way)
                elif way not in ways.entries[:8]:
                    ways.entries.append(way)


def _confirmed(elf: Elf, source: int, section: Section | None, target: int) -> Sequence[Entry | Doubt]:
    """What bytes that look like a reference turn out to be."""
    region = region_at(elf, source, section)
    if region is None or listing_of(elf, region).end <= source:
        return [Doubt("undecodable", f"the bytes at {source:#x} may be a branch into it, but cannot be decoded")]
    return _flow(elf, region).entries.get(target, [])[:4]


_Found = Iterator[tuple[Section | None, Entry | Doubt, int]]
_Wanted = dict[tuple[Section | None, int], list[Ways]]


def _references_to(elf: Elf, wanted: _Wanted) -> _Found:
    """In a linked file: 32-bit displacements anywhere in its code, and pointers that the loader relocates."""
    import numpy as np

    targets = np.array(sorted({place & 0xFFFFFFFF for _, place in wanted}), np.uint32)
    for home in (section for section in elf.sections if section.executable and section.allocated):
        for first in range(home.address, home.address + home.size, _CHUNK):
            data = code_bytes(elf, first, min(_CHUNK + 7, home.address + home.size - first))
            if len(data) < 5:
                break
            displacements = np.ndarray((len(data) - 3,), "<u4", data, strides=(1,))
            reached = displacements + np.arange(len(displacements), dtype=np.uint32) + np.uint32((first + 4) % 2**32)
            for offset in map(int, np.flatnonzero(np.isin(reached, targets))):
                target = first + offset + 4 + int.from_bytes(data[offset : offset + 4], "little", signed=True)
                if (None, target) in wanted and _takes_displacement(data[max(offset - 2, 0) : offset]):
                    yield from ((None, way, target) for way in _confirmed(elf, first + offset - 1, None, target))
    for place, target in relocated_words(elf).items():
        if (None, target) in wanted:
            yield None, Entry("address-taken", f"the pointer at {place:#x} holds", target), target


def _takes_displacement(before: bytes) -> bool:
    """Whether these two bytes can end a call, jump, conditional jump, xbegin or rip-relative lea."""
    first, last = before.rjust(2, b"\0")
    conditional = first == 0x0F and last >> 4 == 8
    return last in (0xE8, 0xE9) or conditional or (first, last) == (0xC7, 0xF8) or (first, last & 0xC7) == (0x8D, 5)


def _relocations_to(elf: Elf, wanted: _Wanted) -> _Found:
    """In an object, whatever comes from another section has a relocation."""
    for home in elf.sections:
        is_code = home.executable and home.has_bytes
        for relocation in relocations_of(elf, home) if home.allocated else ():
            kind = relocation.form.kind if relocation.form else None
            relative = kind in ("pc-relative", "call")
            if not relocation.target or not (kind == "absolute" or (relative and is_code)):
                continue
            section, target = relocation.target
            target += 4 if relative else 0
            if (section, target) in wanted:
                before = code_bytes(elf, max(relocation.offset - 2, 0), min(relocation.offset, 2), home)
                branch = relative and _takes_displacement(before) and before[:1] != b"\x8d"
                where = f"{home.name}+{relocation.offset:#x}"
                entry = Entry("branch", f"the branch with its relocation at {where} lands on", target)
                yield section, entry if branch else Entry("address-taken", f"{where} holds", target), target


@memoised
def _flow(elf: Elf, function: Function) -> _Flow:
    flow, listing = _Flow(), listing_of(elf, function)
    if listing.problem:
        flow.doubts.append(Doubt("undecodable", f"in {function}, {listing.problem}"))
    relocated = _relocated_offsets(elf, function.section)
    resolver = None if elf.relocatable else Resolver(elf, listing.instructions)
    for index, instruction in enumerate(listing.instructions):
        if instruction.size > 4 and instruction.end - 4 in relocated and "*" not in instruction.operands:
            continue  # The relocation says where it leads. A jump through a table goes on, to leave its doubt.
        if (target := x86.direct_target(instruction)) is not None:
            flow.add("branch", f"`{x86.verb(instruction)}` at {instruction.address:#x} lands on", target)
            flow.parts.update(_part_reached(elf, function, instruction, target))
        elif x86.is_jump(instruction):
            tables = resolver.tables(index) if resolver else None
            if tables is None:
                text = f"the targets of `{instruction}` at {instruction.address:#x} in {function} cannot be resolved"
                flow.doubts.insert(0, Doubt("indirect-branch", text))
            for table in tables or ():
                for target in set(table.targets):
                    text = f"the table at {table.address:#x} of the jump at {instruction.address:#x} leads to"
                    flow.add("jump-table", text, target)
        elif instruction.mnemonic == "lea" and (target := x86.rip_target(instruction)) is not None:
            flow.add("address-taken", f"`lea` at {instruction.address:#x} takes the address", target)
    _add_landing_pads(elf, function, flow)
    hot, cold, _ = function.name.partition(".cold")
    if cold and not elf.relocatable and (symbol := defined_symbols(elf).get(hot)):
        flow.parts.update(filter(None, [function_at(elf, symbol.value)]))
    return flow


def _part_reached(elf: Elf, function: Function, jump: Instruction, target: int) -> list[Function]:
    """A jump to another function's first byte is a tail call; one into its middle joins two parts."""
    if function.holds(target) or not x86.is_jump(jump):
        return []
    other = function_at(elf, target, function.section)
    return [other] if other and (other.start != target or ".cold" in other.name) else []


def _add_landing_pads(elf: Elf, function: Function, flow: _Flow) -> None:
    try:
        fde = frame_table(elf).at(function.start, function.section)
        for pad in landing_pads(elf, fde) if fde else ():
            flow.add("landing-pad", f"the exception table of {function} has a landing pad at", pad)
    except Malformed as error:
        flow.doubts.append(Doubt("exception-table", f"the landing pads of {function} are unknown: {error.problem}"))


@memoised
def _relocated_offsets(elf: Elf, section: Section | None) -> set[int]:
    return {entry.offset for entry in relocations_of(elf, section)} if section else set()
