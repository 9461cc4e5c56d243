"""Pairs the entries of the inputs' unwind indexes with the output's, where the ABI has those in place of FDEs.

An entry is two words: the distance to a function, and its unwind data or the distance to that. It holds up to the next
entry, so a linker may leave out one that says the same as the one before.
"""

from functools import cached_property

import numpy as np

from conformance.arch.relocations import Access, sign_extended
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, find_sorted, ints, mask_of, nones, spans
from conformance.linkmodel.inputs.howtos import words_of
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Fields

_ENTRY, _WORD = 8, 0xFFFFFFFF
CANNOT_UNWIND = 1


class UnwindIndex:
    """Its columns are by entry of an input."""

    def __init__(self, context: Context) -> None:
        self._context, inputs, output = context, context.inputs, context.output
        kind = context.relocator.unwind_index
        tables = np.flatnonzero((inputs.type == kind) & ~inputs.matching.may_be_discarded & output.elf.linked)
        numbers, owners = spans(np.zeros_like(tables), inputs.size[tables] // _ENTRY)
        self.section, self._offset = tables[owners], _ENTRY * numbers
        fields = np.flatnonzero(inputs.access == Access.ADDRESS) if len(tables) else tables
        self.first, self.second = (
            at(fields, find_sorted(inputs.relocation_key[fields], inputs.place_key(self.section, offsets)), NONE)
            for offsets in (self._offset, self._offset + 4)
        )
        """The relocations of its words."""
        symbols = at(inputs.relocations.symbol, self.first, NONE)
        self.function = at(inputs.symbol_section, symbols, NONE)
        self.start = (at(inputs.symbols.value, symbols, 0) + at(inputs.addend, self.first, 0)) & ~1
        # An entry for no bytes gives way to the next.
        is_empty = np.append((self.function[1:] == self.function[:-1]) & (self.start[1:] == self.start[:-1]), False)
        self.function[is_empty[: len(symbols)] | (self.start >= at(inputs.size, self.function, 0))] = NONE
        self.data = words_of(inputs.data)[inputs.start[self.section] + self._offset + 4] & _WORD
        self.counterpart = nones(len(symbols))
        """The output's entry that holds at its function."""
        self._tried = mask_of([], len(symbols))
        self._read_output(np.flatnonzero((output.type == kind) & output.loaded))

    def _read_output(self, sections: Ints) -> None:
        output = self._context.output
        self.output_section = int(sections[0]) if len(sections) == 1 else NONE
        count = int(output.size[self.output_section]) // _ENTRY if len(sections) == 1 else 0
        offsets = _ENTRY * np.arange(count)
        # A script may put padding before the table. No entry is for its own address.
        offsets = offsets[np.maximum.accumulate(output.words[output.start[self.output_section] + offsets] != 0)]
        self._places = output.base[self.output_section] + offsets
        words = output.words[output.start[self.output_section] + offsets]
        self.output_starts = (self._places + sign_extended(words & _WORD >> 1, 31)) & _WORD & ~1
        self.output_data = words >> 32 & _WORD
        self._order = np.argsort(self.output_starts, kind="stable")

    def addresses(self, entries: Ints) -> Ints:
        return self._context.placement.addresses_in(self.function[entries], self.start[entries])

    def in_force(self, addresses: Ints) -> Ints:
        return at(self._order, self.output_starts[self._order].searchsorted(addresses, "right") - 1, NONE)

    def match(self) -> Fields:
        """The relocations that lead from the entries of newly placed functions to their tables."""
        entries = np.flatnonzero(at(self._context.placement.found, self.function) & ~self._tried)
        self._tried[entries] = True
        self.counterpart[entries] = self.in_force(self.addresses(entries)) if len(entries) else ints([])
        entries = entries[(self.second[entries] >= 0) & self.has_own_entry(entries)]
        return Fields(
            rows=self.second[entries],
            owners=np.arange(len(entries)),
            outputs=np.full(len(entries), self.output_section),
            starts=self._places[self.counterpart[entries]] - self._offset[entries],
            anchors=self.function[entries],
        )

    @cached_property
    def _tables(self) -> tuple[Ints, Ints]:
        """The section and offset of each entry's exception table."""
        inputs = self._context.inputs
        symbols = at(inputs.relocations.symbol, self.second, NONE)
        offsets = at(inputs.symbols.value, symbols, 0) + at(inputs.addend, self.second, 0)
        return at(inputs.symbol_section, symbols, NONE), offsets

    @cached_property
    def _table_starts(self) -> Ints:
        sections, offsets = self._tables
        return np.sort(self._context.inputs.place_key(sections, offsets)[sections >= 0])

    def table_of(self, entry: int) -> tuple[bytes, list[tuple[int, int]]] | None:
        """Its bytes, and the offset and name of each global that it refers to. None if it has no table."""
        inputs, (sections, offsets) = self._context.inputs, self._tables
        if not (section := inputs.get(sections[entry])):
            return None
        start, key = int(offsets[entry]), inputs.place_key(sections[entry], offsets[entry])
        following = self._table_starts[self._table_starts.searchsorted(key, "right") :][:1]
        size = int(np.min(following - key, initial=len(section.data) - start))
        rows = inputs.relocations_of(section)
        places, names = inputs.relocations.offset[rows] - start, at(inputs.key, inputs.operand[rows], 0)
        own = (places >= 0) & (places < size)
        data = bytearray(section.data[start : start + size])
        for place in places[own].tolist():
            data[place : place + 4] = bytes(4)
        return bytes(data), list(zip(places[own].tolist(), names[own].tolist(), strict=True))

    def has_own_entry(self, entries: Ints) -> Mask:
        """Whether the output has an entry for just that address, which points to a table."""
        theirs = self.counterpart[entries]
        data = at(self.output_data, theirs, CANNOT_UNWIND)
        points = (data != CANNOT_UNWIND) & (data >> 31 == 0)
        holds: Mask = points & (at(self.output_starts, theirs, NONE) == self.addresses(entries))
        return holds
