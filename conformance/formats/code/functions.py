"""Function bounds, from symbols or else from `.eh_frame`."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import Literal

from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section, StringTable
from conformance.formats.memo import memoised
from conformance.formats.symbols import all_symbols, function_extents

# How far back to look for a function that encloses a nearer, smaller one.
_NESTING = 8
_ALIASES = 8


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    """Empty if the bounds come from `.eh_frame`."""
    start: int
    end: int
    section: Section | None = None
    """Set only in an object, where `start` and `end` are offsets in it."""
    origin: Literal["symbol", "eh_frame"] = "symbol"
    thumb: bool = False

    def holds(self, place: int, size: int = 1) -> bool:
        return self.start <= place and place + size <= self.end

    def __str__(self) -> str:
        return self.name or f"the function at {self.start:#x}"


class _Index:
    def __init__(self, functions: Iterable[Function]) -> None:
        # Of several names for one range the last wins, so a global hides a local.
        distinct = {(function.start, -function.end): function for function in functions}
        self.functions = [distinct[key] for key in sorted(distinct)]
        self._starts = [function.start for function in self.functions]

    def at(self, place: int) -> Function | None:
        after = bisect_right(self._starts, place)
        return next((f for f in reversed(self.functions[max(0, after - _NESTING) : after]) if place < f.end), None)


def function_at(elf: Elf, place: int, section: Section | None = None) -> Function | None:
    """The innermost function that holds a place. None if neither a sized symbol nor an FDE covers it."""
    key = _key(elf, section)
    if elf.linked and elf.machine != c.EM_ARM and len(elf.sections) < c.SHN_LORESERVE:
        found = _symbol_at(elf, place)
    else:
        index = _from_symbols(elf).get(key)
        found = index.at(place) if index else None
    if found:
        return found
    from conformance.formats.cfi.table import searched_fde

    if (fde := searched_fde(elf, place)) and not fde.cie.signal_frame:
        return Function("", fde.start, fde.end, None, "eh_frame")
    index = _from_frames(elf).get(key)
    return index.at(place) if index else None


def functions_of(elf: Elf, section: Section | None = None) -> list[Function]:
    """The functions of a linked file, or of one section of an object, by address."""
    key = _key(elf, section)
    named, framed = (source(elf).get(key) or _Index(()) for source in (_from_symbols, _from_frames))
    unnamed = [function for function in framed.functions if not named.at(function.start)]
    return sorted(named.functions + unnamed, key=lambda function: function.start)


def code_bytes(elf: Elf, place: int, size: int, section: Section | None = None) -> bytes:
    """Up to `size` bytes at a place: fewer where its section or segment ends, none if the file has none."""
    if elf.relocatable:
        if section is None or not section.has_bytes or not 0 <= place < section.size:
            return b""
        return elf.read(section.offset + place, min(size, section.size - place), f"section {section}")
    if elf.debug_only:
        return b""
    for segment in elf.loads:
        if segment.backs(place):
            skip = place - segment.address
            return elf.read(segment.offset + skip, min(size, segment.file_size - skip), f"the code at {place:#x}")
    return b""


def is_thumb(elf: Elf, place: int, section: Section | None = None) -> bool | None:
    """Whether Arm code is Thumb. None if no symbol tells; False on other architectures."""
    if elf.machine != c.EM_ARM:
        return False
    marks = mapping_symbols(elf, section)
    if (after := bisect_right(marks, (place, "~"))) and marks[after - 1][1] != "d":
        return marks[after - 1][1] == "t"
    function = function_at(elf, place, section)
    return function.thumb if function and function.origin == "symbol" else None


def mapping_symbols(elf: Elf, section: Section | None = None) -> list[tuple[int, str]]:
    """The sorted (place, letter) of `$a`, `$t`, `$x` and `$d`, which part code from data on Arm and RISC-V."""
    return _mapping_symbols(elf).get(_key(elf, section), [])


def _symbol_at(elf: Elf, place: int) -> Function | None:
    """What `_from_symbols` would give, for far less work in a program that exports thousands of functions."""
    extents = _extents_by_address(elf)
    after = bisect_right(extents, place, key=itemgetter(0))
    near = reversed(extents[max(0, after - _NESTING * _ALIASES) : after])
    holding = [extent for extent in near if place < extent[0] + extent[1]]
    if not holding:
        return None
    start, size, name, names = max(holding, key=lambda extent: (extent[0], -extent[1]))
    return Function(names[name], start, start + size)


@memoised
def _extents_by_address(elf: Elf) -> list[tuple[int, int, int, StringTable]]:
    return sorted(function_extents(elf), key=itemgetter(0))


def _key(elf: Elf, section: Section | None) -> int:
    return section.index if section and elf.relocatable else 0


@memoised
def _mapping_symbols(elf: Elf) -> dict[int, list[tuple[int, str]]]:
    marks: dict[int, list[tuple[int, str]]] = {}
    for symbol in all_symbols(elf) if elf.machine in (c.EM_ARM, c.EM_AARCH64, c.EM_RISCV) else ():
        if symbol.name[:2] in ("$a", "$t", "$x", "$d") and symbol.section and symbol.section.executable:
            marks.setdefault(_key(elf, symbol.section), []).append((symbol.value, symbol.name[1]))
    return {key: sorted(found) for key, found in marks.items()}


@memoised
def _from_symbols(elf: Elf) -> dict[int, _Index]:
    found: dict[int, list[Function]] = {}
    for symbol in all_symbols(elf):
        # On ELFv1 PowerPC a function's symbol names its descriptor, which is data.
        home = symbol.section
        if symbol.type in (c.STT_FUNC, c.STT_GNU_IFUNC) and symbol.size and home and home.executable:
            thumb = elf.machine == c.EM_ARM and bool(symbol.value & 1)
            start = symbol.value - thumb
            function = Function(symbol.name, start, start + symbol.size, home if elf.relocatable else None, thumb=thumb)
            found.setdefault(_key(elf, home), []).append(function)
    return {key: _Index(functions) for key, functions in found.items()}


@memoised
def _from_frames(elf: Elf) -> dict[int, _Index]:
    from conformance.formats.cfi import frame_table

    try:
        table = frame_table(elf)
    except Malformed:
        return {}  # Bounds are an aid. Damaged unwind tables are for their own rules to report.
    # A signal frame's FDE begins one byte before its code.
    return {
        _key(elf, section): _Index(
            Function("", fde.start, fde.end, section, "eh_frame") for fde in fdes if not fde.cie.signal_frame
        )
        for section, fdes in table.by_section.items()
    }
