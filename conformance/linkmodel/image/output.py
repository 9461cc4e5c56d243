"""A link's output, with one range of addresses for every section."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, ints, mask_of, signed, starts_of
from conformance.linkmodel.inputs.howtos import SLACK, words_of
from conformance.linkmodel.inputs.libraries import DynamicSymbols
from conformance.linkmodel.stage import Stage, derived
from conformance.linkmodel.tables import Names, Relocations, Tables
from conformance.model.subjects import File

_LINKER_TABLES = (c.SHT_SYMTAB, c.SHT_DYNSYM, c.SHT_STRTAB, c.SHT_GROUP, *c.RELOCATION_TABLES)
_UNLOADED = 1 << 62
_STRIDE = 1 << 36


@dataclass(frozen=True, slots=True)
class Place:
    section: Section
    offset: int

    @property
    def address(self) -> int:
        return self.section.address + self.offset

    def __str__(self) -> str:
        return f"{self.section.name}+{self.offset:#x}"


class Output(Stage):
    """A section that is not loaded, as all are after `-r`, is given addresses that no program uses.

    So is one that shares its addresses with another under a script, as those of an overlay do.
    """

    def __init__(self, file: File, names: Names, *, scripted: bool = False) -> None:
        elf = self.elf = file.elf
        self.sections = elf.sections
        self.lists_symbols = bool(elf.sections_of_type(c.SHT_SYMTAB))
        tables = Tables([file], names, c.SHT_SYMTAB if self.lists_symbols else c.SHT_DYNSYM)
        self.type, self.flags, self.size = (tables.headers[field] for field in ("type", "flags", "size"))
        self.loaded = (self.flags & c.SHF_ALLOC != 0) & elf.linked
        self.has_bytes = ~np.isin(self.type, (c.SHT_NULL, c.SHT_NOBITS))
        addresses = tables.headers["addr"]
        self.overlaid = self._sharing_addresses(addresses) if scripted else mask_of([], len(addresses))
        self.base = _UNLOADED + _STRIDE * tables.index + np.where(self.overlaid, addresses & _STRIDE // 2 - 1, 0)
        self.base = np.where(self.loaded & ~self.overlaid, addresses, self.base)
        self.shift = self.base - addresses
        """What makes an address of the program's one of ours."""
        self.may_hold_inputs = ~among(self.type, *_LINKER_TABLES)
        parts, self.size[self.has_bytes] = tables.read(np.flatnonzero(self.has_bytes))
        self.data = b"".join([*parts, SLACK])
        """The expanded sections, end to end. Stale bytes between sections do not count."""
        self.start = starts_of(self.size * self.has_bytes)
        self.symbols = tables.symbols
        self.tls = next(iter(elf.segments_of_type(c.PT_TLS)), None)
        self.symbol_address = self.symbols.value + at(self.shift if elf.linked else self.base, self.symbols.header, 0)
        self.symbol_address[self.symbols.type == c.STT_TLS] += signed(self.tls.address) if self.tls else 0
        self.words = words_of(self.data)
        self.order = elf.order
        self.tables = tables
        self.dynamic_symbols = DynamicSymbols([file] if self.sections else [], names)
        self.freeze()

    def _sharing_addresses(self, addresses: Ints) -> Mask:
        rows = np.flatnonzero(self.loaded & (self.size > 0) & (self.has_bytes | (self.flags & c.SHF_TLS == 0)))
        rows = rows[np.argsort(addresses[rows], kind="stable")]
        starts, ends = addresses[rows], addresses[rows] + self.size[rows]
        overlaps = starts[1:] < np.maximum.accumulate(ends)[:-1]
        return mask_of(np.append(rows[1:][overlaps], rows[:-1][starts[1:] < ends[:-1]]), len(addresses))

    @derived
    def relocations(self) -> Relocations:
        """What `-r` or `--emit-relocs` wrote."""
        return self.tables.relocations()

    def sections_at(self, addresses: Ints, thread_local: bool = False) -> Ints:
        """The section that holds each address, or ends at it."""
        ordered = self._by_address[thread_local]
        found = at(ordered, self.base[ordered].searchsorted(addresses, "right") - 1, NONE)
        return np.where(addresses - self.base[found] <= self.size[found], found, NONE)

    @derived
    def _by_address(self) -> tuple[Ints, Ints]:
        # .tbss has an address but takes no room, so it overlaps whatever follows.
        thread_local = (self.flags & c.SHF_TLS != 0) & self.loaded
        ordered = np.flatnonzero((self.size > 0) & (self.type != c.SHT_NULL))
        ordered = ordered[np.argsort(self.base[ordered], kind="stable")]
        return ordered[(self.has_bytes | ~thread_local)[ordered]], ordered[thread_local[ordered]]

    def is_in_array(self, addresses: Ints) -> Mask:
        return among(at(self.type, self.sections_at(addresses), 0), c.SHT_INIT_ARRAY, c.SHT_FINI_ARRAY)

    def read_at(self, address: int, size: int) -> bytes:
        """Fewer bytes where a section ends."""
        starts, sections = self._starts
        position = bisect_right(starts, address := signed(address)) - 1
        return self.read(Place(sections[position], address - starts[position]), size) if position >= 0 else b""

    @derived
    def _starts(self) -> tuple[list[int], list[Section]]:
        ordered = self._by_address[False]
        return self.base[ordered].tolist(), [self.sections[index] for index in ordered.tolist()]

    def contents(self, section: Section) -> bytes:
        return self.data[self.start[section.index] : self.start[section.index + 1]]

    def read(self, place: Place, size: int) -> bytes:
        """Fewer bytes where the section ends."""
        start, end = self.start[place.section.index : place.section.index + 2].tolist()
        return self.data[start + place.offset : min(start + place.offset + size, end)] if place.offset >= 0 else b""

    def place(self, section: int, address: int) -> Place:
        return Place(self.sections[section], signed(int(address) - int(self.base[section])))

    def place_at(self, address: int) -> Place | None:
        section = self.elf.section_at(address)
        return Place(section, address - section.address) if section else None

    def locate_bytes(self, positions: list[int]) -> tuple[Ints, Ints]:
        """The section and address of some positions in `data`."""
        sections = self.start.searchsorted(positions, "right") - 1
        return sections, ints(positions) - self.start[sections] + self.base[sections]

    def positions(self, sections: Ints, addresses: Ints, sizes: Ints) -> Ints:
        """Where some ranges are in `data`; NONE for one that its section does not hold whole."""
        offsets = addresses - self.base[sections]
        inside = (offsets >= 0) & (offsets <= self.size[sections] - sizes) & self.has_bytes[sections]
        return np.where(inside, self.start[sections] + offsets, NONE)
