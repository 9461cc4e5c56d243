"""What a debugger learns of a linked file. pyelftools does the reading."""

import io
from typing import Any, NamedTuple

from conformance.base import constants as c
from conformance.formats.debug_links import has_dwarf
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.meaning.pair import Pair
from conformance.model.difference import Cause, Compared, Kind, Remarks, Skipped

_UNREADABLE = Cause(Kind.DEBUG, "debug-unreadable", "the debug information cannot be read")
_UNITS = Cause(Kind.DEBUG, "debug-units", "the debug information has other units")
_LINES = Cause(Kind.DEBUG, "debug-lines", "the line table no longer describes a function")
_MOST_LINE_BYTES = 4 << 20


class _Described(NamedTuple):
    units: int
    lines: dict[int, set[int]]
    """By address."""


def debug(pair: Pair) -> Remarks:
    first, second = pair.first.elf, pair.second.elf
    if not (has_dwarf(first) and has_dwarf(second)):
        return
    if pair.is_one_link and not pair.shift and _dwarf(pair, 0) == _dwarf(pair, 1):
        yield Compared(Kind.DEBUG)
        return
    if len(_dwarf(pair, 0).get(".debug_line", b"")) > _MOST_LINE_BYTES:
        yield Skipped(Kind.DEBUG, f"the line table has more than {_MOST_LINE_BYTES >> 20} MiB")
        return
    one, other = _described(first), _described(second)
    if isinstance(one, str):
        yield Skipped(Kind.DEBUG, f"pyelftools cannot read the first file: {one}")
    elif isinstance(other, str):
        yield _UNREADABLE("pyelftools", "reads it", other)
    else:
        yield from _same_lines(pair, one, other)


def _dwarf(pair: Pair, which: int) -> dict[str, bytes]:
    side = (pair.first, pair.second)[which]
    return {key.name: side.elf.data(one) for key, one in side.sections.items() if key.name.startswith(".debug_")}


@memoised
def _described(elf: Elf) -> _Described | str:
    """Or why it cannot be read."""
    from elftools.dwarf.dwarfinfo import DebugSectionDescriptor
    from elftools.elf.elffile import ELFFile

    class Expanded(ELFFile):
        """pyelftools does not know every way to compress."""

        def _read_dwarf_section(self, section: Any, *_: object) -> DebugSectionDescriptor:
            name = section.name
            own = elf.sections_named(name)[0]
            data = elf.raw_data(own) if name.startswith(".zdebug") else elf.data(own)
            return DebugSectionDescriptor(io.BytesIO(data), name, own.offset, len(data), own.address)

    units, lines = 0, dict[int, set[int]]()
    try:
        dwarf = Expanded(io.BytesIO(elf.contents.whole())).get_dwarf_info(False, follow_links=False)
        for unit in dwarf.iter_CUs():
            # dwz moves what units share into partial ones.
            if unit.get_top_DIE().tag == "DW_TAG_partial_unit":
                continue
            units += 1
            program = dwarf.line_program_for_CU(unit)
            for row in program.get_entries() if program else ():
                if row.state and not row.state.end_sequence:
                    lines.setdefault(row.state.address, set()).add(row.state.line)
    except Exception as error:  # noqa: BLE001  # it raises whatever damaged bytes lead to
        return str(error)[:200] or type(error).__name__
    return _Described(units, lines)


def _same_lines(pair: Pair, first: _Described, second: _Described) -> Remarks:
    yield Compared(Kind.DEBUG, first.units)
    if first.units != second.units:
        yield _UNITS("compilation units", first.units, second.units, harmful=pair.is_one_link)
    for one, other in pair.functions:
        here, there = first.lines.get(one.address), second.lines.get(other.address)
        if not here or pair.is_folded(one.address, other.address):
            continue
        yield Compared(Kind.DEBUG)
        # Linkers may keep different copies of an inline function, of which only some have debug information.
        is_own = pair.is_one_link or one.symbol.binding != c.STB_WEAK
        if is_own and here.isdisjoint(there or ()):
            yield _LINES(
                one.name, f"line {min(here)}", f"line {min(there)}" if there else f"none at {other.address:#x}"
            )
