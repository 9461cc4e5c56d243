"""Pairs the records of the inputs' `.eh_frame` with the output's, by the functions that they describe."""

import struct
from contextlib import suppress

import numpy as np

from conformance.formats.cfi import Fde, frame_table
from conformance.formats.cursor import Malformed
from conformance.linkmodel.arrays import (
    NONE,
    Ints,
    Mask,
    at,
    find_sorted,
    ints,
    mask_of,
    nones,
    numbered,
    signed,
    spans,
)
from conformance.linkmodel.inputs.howtos import words_of
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Fields

_BODY = 8
"""A record's length and CIE pointer come before, and the linker sets them."""


class Frames:
    def __init__(self, context: Context) -> None:
        self._context, inputs = context, context.inputs
        self.section, self.position, self.size, back = self._records()
        self.cie = np.where(back != 0, find_sorted(self.position, self.position + 4 - back), NONE)
        offsets = self.position - inputs.start[self.section]
        self._offset = offsets
        self.first, self.end = (
            inputs.relocation_key.searchsorted(inputs.place_key(self.section, one))
            for one in (offsets, offsets + self.size)
        )
        """The relocations of each record."""
        starts = np.where((self.cie >= 0) & (self.first < self.end), self.first, NONE)
        starts[at(inputs.relocations.offset, starts, 0) != offsets + _BODY] = NONE
        symbols = at(inputs.relocations.symbol, starts, NONE)
        self.function = at(inputs.symbol_section, symbols, NONE)
        """The section that an FDE describes."""
        self._entry = at(inputs.symbols.value, symbols, 0) + at(inputs.relocations.addend, starts, 0)
        self.counterpart = nones(len(self.position))
        """Its position in `fdes`."""
        self.alike = mask_of([], len(self.position))
        """The counterpart and its CIE have the same bytes, but for relocated fields and padding."""
        self._tried = mask_of([], len(self.position))
        self._read_output()

    def _records(self) -> tuple[Ints, Ints, Ints, Ints]:
        inputs = self._context.inputs
        rows = inputs.called(".eh_frame")
        header, data = struct.Struct(">II" if inputs.howtos.big_endian else "<II").unpack_from, inputs.data
        found: list[int] = []
        for row, position, end in zip(
            rows.tolist(), inputs.start[rows].tolist(), inputs.start[rows + 1].tolist(), strict=True
        ):
            while position + _BODY <= end:
                length, back = header(data, position)
                if 4 <= length <= end - position - 4:
                    found += (row, position, length + 4, back)
                position += length + 4
        section, position, size, back = np.array(found, np.int64).reshape(-1, 4).T
        return section, position, size, back

    def _read_output(self) -> None:
        output = self._context.output
        self.fdes: list[Fde] = []
        self.readable = False
        output_section = output.elf.section(".eh_frame")
        with suppress(Malformed):
            if len(self.position) and len(output.elf.sections_named(".eh_frame")) <= 1:
                self.fdes, self.readable = frame_table(output.elf).fdes, True
        self.output_section = output_section.index if output_section else NONE
        bias = signed(int(output.base[output_section.index]) - output_section.offset) if output_section else 0
        starts = np.array([fde.start for fde in self.fdes], np.uint64).astype(np.int64)
        if not output.elf.linked:
            starts += at(output.base, ints(fde.section.index if fde.section else NONE for fde in self.fdes), 0)
        self.address, self.cie_address = (
            ints(fde.offset for fde in self.fdes) + bias,
            ints(fde.cie.offset for fde in self.fdes) + bias,
        )
        self._by_start = np.lexsort((ints(not fde.size for fde in self.fdes), starts))
        self._starts = starts[self._by_start]

    def entries(self, records: Ints) -> Ints:
        """The addresses at which the functions of some FDEs start."""
        return self._context.placement.addresses_in(self.function[records], self._entry[records])

    def covers_something(self, records: Ints) -> Mask:
        """Linkers drop an FDE of no size. With the usual four-byte fields, the size follows the start."""
        inputs, first = self._context.inputs, self.first[records]
        sizes = self.position[records] + _BODY + inputs.howtos.size[inputs.howto[first]]
        # Where code may shrink, the size is the difference of two labels.
        keys = inputs.place_key(self.section[records], sizes - inputs.start[self.section[records]])
        pair = find_sorted(inputs.relocation_key, keys)
        computed = (pair >= 0) & (pair + 1 < self.end[records])
        high, low = (
            at(inputs.symbols.value, inputs.relocations.symbol[one], 0) + inputs.relocations.addend[one]
            for one in (pair, pair + computed)
        )
        holds: Mask = np.where(computed, high != low, words_of(inputs.data)[sizes] & 0xFFFFFFFF != 0)
        return holds

    def match(self) -> Fields:
        """The relocations in the FDEs of newly placed functions, and in their CIEs."""
        placement = self._context.placement
        records = np.flatnonzero(at(placement.found, self.function) & ~self._tried)
        if not len(records):
            return Fields(rows=records, owners=records, outputs=records, starts=records, anchors=records)
        self._tried[records] = True
        records = records[self.covers_something(records)]
        self.counterpart[records] = at(self._by_start, find_sorted(self._starts, self.entries(records)), NONE)
        records = records[self.counterpart[records] >= 0]
        theirs = self.counterpart[records]
        first, pair = numbered(self.cie[records], self.cie_address[theirs])
        cies, cie_addresses = self.cie[records[first]], self.cie_address[theirs[first]]
        same_cie = self._has_same_bytes(cies, cie_addresses)
        self.alike[records] = same_cie[pair] & self._has_same_bytes(records, self.address[theirs])
        # Each CIE is read where its surest function leads.
        functions = self.function[records[first]]
        ranked = np.argsort(~placement.certain[functions], kind="stable")
        ranked = ranked[same_cie[ranked] & ~self._tried[cies[ranked]]]
        ranked = ranked[np.unique(cies[ranked], return_index=True)[1]]
        self._tried[cies[ranked]] = True
        records, theirs = records[same_cie[pair]], theirs[same_cie[pair]]
        chosen = np.concatenate((records, cies[ranked]))
        starts = np.concatenate((self.address[theirs], cie_addresses[ranked])) - self._offset[chosen]
        anchors = np.concatenate((self.function[records], functions[ranked]))
        rows, owners = spans(self.first[chosen], self.end[chosen])
        outputs = np.full(len(rows), self.output_section)
        return Fields(rows=rows, owners=owners, outputs=outputs, starts=starts[owners], anchors=anchors[owners])

    def _has_same_bytes(self, records: Ints, addresses: Ints) -> Mask:
        context = self._context
        output = context.output
        new = output.start[self.output_section] + addresses - output.base[self.output_section]
        lengths = output.words[new].byteswap() >> 32 if context.inputs.howtos.big_endian else output.words[new]
        old_sizes, new_sizes = self.size[records] - _BODY, (lengths & 0xFFFFFFFF) + 4 - _BODY
        old, new = self.position[records] + _BODY, new + _BODY
        sizes = np.clip(np.minimum(old_sizes, new_sizes), 0, len(output.data) - new)
        same = context.fitter.same_bytes(old, new, sizes)
        for data, where, total in ((context.inputs.data, old, old_sizes), (output.data, new, new_sizes)):
            longer = np.flatnonzero(total > sizes)
            rests = zip((where + sizes)[longer].tolist(), (where + total)[longer].tolist(), strict=True)
            same[longer] &= np.array([not any(data[start:end]) for start, end in rests], bool)
        return same
