"""The stretch of code around a probe, also in assembly that gives its functions no size."""

from bisect import bisect_right

from conformance.formats.code import Function, function_at, functions_of
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.symbols import Symbol, all_symbols

_LONGEST = 1 << 20


def region_at(elf: Elf, place: int, section: Section | None) -> Function | None:
    """The function that holds a place, or else the code between two global labels or functions."""
    return function_at(elf, place, section) or gap_at(elf, place, section)


def gap_at(elf: Elf, place: int, section: Section | None) -> Function | None:
    """For a place in no function. None if the stretch is too long to be worth decoding."""
    home = section or elf.section_at(place)
    if home is None:
        return None
    known = _edges(elf, section)
    first = 0 if section else home.address
    after = bisect_right(known, place)
    start = max([first, *known[max(after - 1, 0) : after]])
    end = min([first + home.size, *known[after : after + 1]])
    name = next((symbol.name for symbol in labels(elf, section).get(start, ())), "")
    return Function(name or f"the code at {start:#x}", start, end, section) if end - start <= _LONGEST else None


def labels(elf: Elf, section: Section | None) -> dict[int, list[Symbol]]:
    """The named symbols in code, by place: those of a linked file, or of one section of an object."""
    return _labels(elf).get(section, {})


@memoised
def _edges(elf: Elf, section: Section | None) -> list[int]:
    edges = {edge for function in functions_of(elf, section) for edge in (function.start, function.end)}
    edges |= {value for value, found in labels(elf, section).items() if not all(s.local for s in found)}
    return sorted(edges)


@memoised
def _labels(elf: Elf) -> dict[Section | None, dict[int, list[Symbol]]]:
    found: dict[Section | None, dict[int, list[Symbol]]] = {}
    for symbol in all_symbols(elf):
        if symbol.name and symbol.section and symbol.section.executable:
            places = found.setdefault(symbol.section if elf.relocatable else None, {})
            places.setdefault(symbol.value, []).append(symbol)
    return found
