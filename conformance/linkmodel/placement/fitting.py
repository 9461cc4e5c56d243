"""Whether an input section's bytes are at an address, and where each of them is if the linker moved some."""

import re
from functools import cached_property

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, batches, ints, joined, numbered, spans, starts_of
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.fixed import FixedBytes, different_bytes
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.shrinkage import Shrinkage
from conformance.linkmodel.placement.shrunk import ShrunkFitter

_MOST_PATCHES = 64
_BYTES_AT_ONCE = 1 << 20
_MAY_JOIN_THE_SLOTS = re.compile(r"^\.i?(got|plt|toc)")


class Fitter:
    def __init__(self, request: Request, inputs: Inputs, fixed: FixedBytes, output: Output) -> None:
        self._inputs, self._output, self._fixed = inputs, output, fixed
        self._scripted, self._relocator = request.scripted, inputs.howtos.relocator
        self.shrinkage = Shrinkage(inputs, fixed)
        self.shrunk = ShrunkFitter(inputs, fixed, output, self.shrinkage, self.output_sections)

    def output_sections(self, rows: Ints, addresses: Ints) -> Ints:
        """The output sections that could hold some input sections."""
        inputs, output = self._inputs, self._output
        outputs = output.sections_at(addresses)
        if output.elf.linked and (thread_local := inputs.thread_local[rows]).any():
            outputs[thread_local] = output.sections_at(addresses[thread_local], True)
        suits = at(output.loaded, outputs) == (inputs.allocated[rows] & output.elf.linked)
        return np.where(suits & ~(at(self.slots, outputs) & (inputs.size[rows] > 0)), outputs, NONE)

    @cached_property
    def slots(self) -> Mask:
        """The GOT and the PLT, where no input can be. Their zeros would pass for a lost variable."""
        if self._scripted or self._inputs.named(lambda name: bool(_MAY_JOIN_THE_SLOTS.match(name))).any():
            return np.zeros(len(self._output.sections), bool)
        return np.array([section.name in (".got", ".got.plt", ".plt") for section in self._output.sections], bool)

    def fit(self, rows: Ints, offsets: Ints, addresses: Ints) -> tuple[Mask, Ints]:
        """Whether each section can have that offset at that address, and where it then starts."""
        first, numbers = numbered(rows, np.where(self._fixed.may_shrink[rows], offsets, 0), addresses - offsets)
        rows, offsets, starts = rows[first], offsets[first], (addresses - offsets)[first]
        fits = self._holds(rows, starts)
        for one in np.flatnonzero(self._fixed.may_shrink[rows]).tolist():
            start = self.shrunk.fit(int(rows[one]), int(offsets[one]), int(starts[one] + offsets[one]))
            fits[one], starts[one] = start is not None, starts[one] if start is None else start
        return fits[numbers], starts[numbers]

    def field_offsets(self, rows: Ints, starts: Ints, offsets: Ints) -> Ints:
        """`.ctors` runs backwards, so in an array its words are turned round. Its symbols are not."""
        offsets = self.shrinkage.moved(rows, starts, offsets)
        if len(lists := np.flatnonzero(self._inputs.is_constructor_list[rows])):
            lists, offsets = lists[self._output.is_in_array(starts[lists])], offsets.copy()
            offsets[lists] = self._inputs.size[rows[lists]] - self._output.elf.word_size - offsets[lists]
        return offsets

    def match(self, rows: Ints, outputs: Ints, addresses: Ints) -> Mask:
        """Whether each input section has its fixed bytes at an address in an output section."""
        sizes = self._fixed.size[rows]
        positions = self._output.positions(outputs, addresses, sizes)
        found: Mask = (positions >= 0) | (sizes == 0)
        sizes, starts = sizes * found, self._inputs.start[rows]
        # A large section is compared in pieces, because comparing takes five times the room.
        pieces, owners = spans(np.zeros_like(sizes), -(-sizes // _BYTES_AT_ONCE))
        offsets = pieces * _BYTES_AT_ONCE
        old, new = starts[owners] + offsets, positions[owners] + offsets
        sizes = np.minimum(sizes[owners] - offsets, _BYTES_AT_ONCE)
        for some in batches(sizes, _BYTES_AT_ONCE):
            found[owners[some][~self.same_bytes(old[some], new[some], sizes[some])]] = False
        return found

    def same_bytes(self, old: Ints, new: Ints, sizes: Ints) -> Mask:
        """Whether ranges of the inputs' data and of the output's are equal where they are fixed."""
        sources = ((self._inputs.data, old), (self._output.data, new), (self._fixed.mask, old))
        before, after, mask = (np.frombuffer(joined(data, where, sizes), np.uint8) for data, where in sources)
        different = np.flatnonzero(((before ^ after) & mask).astype(bool))
        return np.equal(np.diff(different.searchsorted(starts_of(sizes))), 0)

    def differences(self, row: int, start: int) -> Ints | None:
        """The offsets of the fixed bytes that differ. None if the section has no room there."""
        [output_section] = self.output_sections(ints([row]), ints([start]))
        size, output = int(self._inputs.size[row]), self._output
        if output_section < 0 or start + size > output.base[output_section] + output.size[output_section]:
            return None
        old, mask = self._fixed.with_mask(row)
        new = output.read(output.place(output_section, start), size)
        return np.flatnonzero(different_bytes(old or bytes(len(new)), new or bytes(len(old)), mask))

    def _holds(self, rows: Ints, starts: Ints) -> Mask:
        inputs, output = self._inputs, self._output
        outputs = self.output_sections(rows, starts)
        fits: Mask = (outputs >= 0) & (starts - output.base[outputs] <= output.size[outputs] - inputs.size[rows])
        fits &= ~self._fixed.may_shrink[rows]
        turned = self._inputs.is_constructor_list[rows] & (output.type[outputs] != c.SHT_PROGBITS)
        compared = np.flatnonzero(fits & inputs.has_bytes[rows] & output.has_bytes[outputs] & ~turned)
        same = self.match(rows[compared], outputs[compared], starts[compared])
        fits[compared] = same
        doubtful = np.flatnonzero(fits & (inputs.has_bytes[rows] != output.has_bytes[outputs])).tolist()
        if self._relocator.patches_errata:
            doubtful += compared[~same & inputs.executable[rows[compared]]].tolist()
        for one in doubtful:
            fits[one] = self._only_patched(int(rows[one]), int(starts[one]))
        return fits

    def _only_patched(self, row: int, start: int) -> bool:
        different = self.differences(row, start)
        if different is None or len(different) > 4 * _MOST_PATCHES:
            return False
        old = self._inputs[row].data
        words = {self._relocator.patch_site(start + offset) - start for offset in different.tolist()}
        return all(self._relocator.patched(self._output, start + at, old[at : at + 4]) for at in words)
