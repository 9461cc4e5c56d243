"""The output as the loader leaves it: what each word holds after dynamic relocation."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from conformance.arch.relocations import Dynamic, Relocator
from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.formats.dynamic import Tag
from conformance.formats.platforms import Platform, platform_of
from conformance.linkmodel.arrays import NONE, Ints, among, at, find_sorted, ints, nones, signed
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.stage import Stage, derived

SLOTS = (Dynamic.SLOT, Dynamic.JUMP_SLOT)
_EAGER = (Platform.MUSL, Platform.ANDROID)


class Form(IntEnum):
    """What a value is at run time."""

    CONSTANT = 0
    LINKED = auto()
    """An address that moves with the image."""
    IMPORT = auto()
    """A dynamic symbol's address, plus the value."""
    IFUNC = auto()
    """What the resolver at that address returns."""


class Words(NamedTuple):
    kind: Ints
    """The `Dynamic` relocation on each."""
    value: Ints
    """Its addend, or with none the word itself."""
    symbol: Ints
    entry: Ints
    """Its row in the image."""


class _Entries(NamedTuple):
    address: Ints
    kind: Ints
    symbol: Ints
    addend: Ints
    lazy_index: Ints
    """Its position in DT_JMPREL, if it is bound lazily."""
    implicit: Ints
    in_plt_table: Ints


class Image(Stage):
    """Its columns are the dynamic relocations, by address."""

    def __init__(self, output: Output, relocator: Relocator) -> None:
        elf = self.elf = output.elf
        self.output, self._relocator = output, relocator
        self.platform = platform_of(elf)
        self.moves = elf.type == c.ET_DYN
        self.dynamic_symbols = output.dynamic_symbols
        self.symbols = self.dynamic_symbols.symbols
        self.plt_got = signed(dynamic.dynamic_tags(elf).get(Tag.PLTGOT, 0))
        self.tables = dynamic.relocation_tables(elf) if elf.linked else []
        parts = [self._packed_entries(), *(self._entries(_without_plt(table, self.tables)) for table in self.tables)]
        entries = _Entries._make(map(np.concatenate, zip(*parts, strict=True)))
        order = np.flatnonzero(entries.kind != Dynamic.NONE)
        order = order[np.argsort(entries.address[order], kind="stable")]
        self.address, self.kind, self.symbol = entries.address[order], entries.kind[order], entries.symbol[order]
        self.addend, self.lazy_index = entries.addend[order], entries.lazy_index[order]
        self.in_plt_table = entries.in_plt_table[order] != 0
        self.adds = (entries.implicit[order] != 0) & among(self.kind, Dynamic.RELATIVE, Dynamic.ADDRESS)
        """To what the word holds."""
        is_lazy = self.plt_got != 0 and bool((self.lazy_index >= 0).any())
        self.overwritten = self.plt_got + (relocator.slot_size or elf.word_size) * ints(
            relocator.lazy_words if is_lazy else ()
        )
        """The addresses of the words that the loader fills for its own use."""
        self.freeze()

    def _packed_entries(self) -> _Entries:
        address = ints(map(signed, dynamic.relr_addresses(self.elf)))
        return _Entries(
            address=address,
            kind=np.full(len(address), Dynamic.RELATIVE),
            symbol=nones(len(address)),
            addend=self.stored(address),
            lazy_index=nones(len(address)),
            implicit=np.ones_like(address),
            in_plt_table=np.zeros_like(address),
        )

    def _entries(self, table: dynamic.RelocationTable) -> _Entries:
        address, index, types, addend, _ = self.output.tables.decode([table.entries], table.explicit)
        present, which = np.unique(types, return_inverse=True)
        known = {0: Dynamic.NONE, **self._relocator.dynamic}
        kind = ints(known.get(number, Dynamic.UNKNOWN) for number in present.tolist())[which]
        kind[index >= max(len(self.symbols.name), 1)] = Dynamic.UNKNOWN
        if not table.explicit:
            addend = self.stored(address + np.where(kind == Dynamic.DESCRIPTOR, self.elf.word_size, 0))
            addend[among(kind, *SLOTS, Dynamic.COPY, Dynamic.MODULE)] = 0
        elif self._relocator.addend_outside and self.platform is not Platform.MUSL:
            # The psABI gives such a slot the symbol alone. musl adds the addend, in which `-z mark-plt` keeps a note.
            addend[among(kind, *SLOTS)] = 0
        lazy = table.tag is Tag.JMPREL and self.platform not in _EAGER and not dynamic.binds_now(self.elf)
        return _Entries(
            address=address,
            kind=kind,
            symbol=np.where((index > 0) & (kind != Dynamic.UNKNOWN), index, NONE),
            addend=addend,
            lazy_index=np.arange(len(kind)) if lazy else nones(len(kind)),
            implicit=np.full(len(kind), not table.explicit),
            in_plt_table=np.full(len(kind), table.tag is Tag.JMPREL),
        )

    def resolver_entries(self, table: dynamic.RelocationTable) -> Ints:
        """Where the IRELATIVE entries of one table are themselves."""
        kinds = self._entries(table).kind
        return table.address + np.flatnonzero(kinds == Dynamic.IRELATIVE) * (len(table.entries) // max(len(kinds), 1))

    def stored(self, addresses: Ints) -> Ints:
        """The words in the file; 0 where it has none."""
        output, size = self.output, self.elf.word_size
        positions = output.positions(output.sections_at(addresses), addresses, np.full(len(addresses), size))
        words = at(output.words, positions, 0)
        if self.elf.order == "big":
            values: Ints = words.byteswap() >> 64 - 8 * size
            return values
        found: Ints = words << 64 - 8 * size >> 64 - 8 * size
        return found

    def load(self, addresses: Ints) -> Words:
        entry = find_sorted(self.address, addresses)
        value = np.where(entry >= 0, at(self.addend, entry, 0), self.stored(addresses))
        kind, symbol = at(self.kind, entry, Dynamic.NONE), at(self.symbol, entry, NONE)
        return Words(kind=kind, value=value, symbol=symbol, entry=entry)

    @derived
    def extent(self) -> tuple[int, int]:
        loads = self.elf.loads
        low = min((load.address for load in loads), default=0)
        return signed(low), signed(max((load.address + load.memory_size for load in loads), default=0))


def _without_plt(table: dynamic.RelocationTable, tables: list[dynamic.RelocationTable]) -> dynamic.RelocationTable:
    """DT_RELASZ may take in the entries of DT_JMPREL at its end, which the loader then applies once."""
    for plt in tables if table.tag in (Tag.RELA, Tag.REL) else ():
        if plt.tag is Tag.JMPREL and plt.address + len(plt.entries) == table.address + len(table.entries):
            return table._replace(entries=table.entries[: max(plt.address - table.address, 0)])
    return table
