"""The data that a kernel or module offers to modules, by name."""

import re

from conformance.base import constants as c
from conformance.formats.cursor import align_up
from conformance.formats.jumplabel.names import names_of
from conformance.formats.jumplabel.space import Kind, Region, Space
from conformance.formats.symbols import all_symbols

_ALWAYS_EXPORTED = b"init_task\0"
_IDENTIFIER = re.compile(rb"([A-Za-z_][\w.]{0,511})\0")
_STRINGS_REACH = 1 << 20
_MAX_TRIES = 64
_FEWEST_EXPORTS = 16


def exported_places(space: Space) -> dict[str, int]:
    elf = space.elf
    if elf.sections_of_type(c.SHT_SYMTAB):
        names = names_of(elf)
        symbols = [s for s in all_symbols(elf) if s.section]
        listed = {s.name.removeprefix("__ksymtab_") for s in symbols if s.name.startswith("__ksymtab_")}
        wanted = [s for s in symbols if not s.local and (s.name in listed or (not listed and elf.linked))]
        return {symbol.name: names.place_of(symbol) for symbol in wanted}
    return _from_ksymtab(space) if space.kind is Kind.KERNEL else {}


def _from_ksymtab(space: Space) -> dict[str, int]:
    """Finds the entry of one name that every kernel exports, and follows the table both ways from there."""
    regions = [r for r in space.regions if r.offset is not None and (r.writable or not r.executable)]
    if (strings := space.elf.section("__ksymtab_strings")) and (tables := space.elf.section("__ksymtab")):
        regions = [region for region in regions if tables.address <= region.start <= strings.address]
    for region in regions:
        data = space.contents(region)
        for match in list(re.finditer(_ALWAYS_EXPORTED, data))[:_MAX_TRIES]:
            anchor = region.start + match.start()
            for home in regions:
                if (
                    anchor - _STRINGS_REACH < home.end
                    and home.start < anchor
                    and (found := _table_in(space, home, anchor))
                ):
                    return found
    return {}


def _table_in(space: Space, region: Region, anchor: int) -> dict[str, int]:
    import numpy as np

    start = align_up(max(region.start, anchor - _STRINGS_REACH), 8)
    data = space.read(start, max(0, min(region.end, anchor) - start))
    word, prefix = space.elf.word_size, space.elf.struct_prefix
    offsets = np.frombuffer(data, f"{prefix}i4", len(data) // 4)
    relative = np.flatnonzero(offsets + 4 * np.arange(len(offsets)) == anchor - start) * 4
    absolute = np.flatnonzero(np.frombuffer(data, f"{prefix}u{word}", len(data) // word) == anchor) * word
    for positions, width, is_relative in ((relative, 4, True), (absolute, word, False)):
        for position in positions[:_MAX_TRIES].tolist():
            # An entry is the value, the name and, since Linux 5.4, the namespace.
            for fields in (3, 2):
                found = _walk(space, start + position - width, width, fields * width, is_relative, anchor)
                if len(found) >= _FEWEST_EXPORTS:
                    return found
    return {}


def _walk(space: Space, entry: int, width: int, size: int, relative: bool, anchor: int) -> dict[str, int]:
    def pointer(place: int) -> int:
        return int.from_bytes(space.read(place, width), space.elf.order, signed=relative) + place * relative

    found = {}
    for place, step in ((entry, size), (entry - size, -size)):
        while abs((name_at := pointer(place + width)) - anchor) < _STRINGS_REACH and place < name_at - 64:
            if not (name := _IDENTIFIER.match(space.read(name_at, 512))):
                break
            found[name[1].decode()] = pointer(place)
            place += step
    return found
