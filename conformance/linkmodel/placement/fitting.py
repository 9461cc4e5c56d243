"""Whether an input section's bytes are at an address, and where each of them is if the linker moved some."""

import re
from functools import cached_property
from itertools import accumulate

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Cuts, Shrinkable
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, batches, ints, joined, numbered, spans, starts_of
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.inputs.howtos import words_of
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.shrinkage import Shrinkage, after_cuts

_MOST_PATCHES = 64
_BYTES_AT_ONCE = 1 << 20
_MAY_JOIN_THE_SLOTS = re.compile(r"^\.i?(got|plt|toc)")


class Fitter:
    def __init__(self, request: Request, inputs: Inputs, fixed: FixedBytes, output: Output) -> None:
        self._inputs, self._output, self._fixed = inputs, output, fixed
        self._scripted, self._relocator = request.scripted, inputs.howtos.relocator
        self.shrinkage = Shrinkage(inputs, fixed)
        self._sites = inputs.source[fixed.shrinkable]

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
            start = self._fit_shrunk(int(rows[one]), int(offsets[one]), int(starts[one] + offsets[one]))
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
        old, mask = self._bytes_of(row)
        new = output.read(output.place(output_section, start), size)
        return np.flatnonzero(_different(old or bytes(len(new)), new or bytes(len(old)), mask))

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
        words = set((different & ~3).tolist())
        return all(self._relocator.patched(self._output, start + word, old[word : word + 4]) for word in words)

    def _bytes_of(self, row: int) -> tuple[bytes, bytes]:
        start, end = self._inputs.start[row : row + 2].tolist()
        return self._inputs.data[start:end], bytes(self._fixed.mask[start:end])

    def _fit_shrunk(self, row: int, offset: int, address: int) -> int | None:
        """How much is gone before the offset is not known, so each start that could be is tried."""
        inputs, output = self._inputs, self._output
        sites = self._fixed.shrinkable[slice(*self._sites.searchsorted([row, row + 1]))]
        columns = [column[sites] for column in (inputs.relocations.offset, inputs.relocations.type)]
        addends = inputs.relocations.addend[sites]
        low, high = self._fixed.windows(sites)
        most = min(int((high - low)[low < offset].sum()), max(offset, 0))
        starts = address - offset + np.arange(0, most + 1, 2)
        lead = min(int(low[0]), 8)
        outputs = np.repeat(output.sections_at(ints([address - min(offset, 1)])), len(starts))
        positions = output.positions(outputs, starts, np.full(len(starts), lead))
        head = words_of(self._fixed.mask)[inputs.start[row]] & (-1 if lead == 8 else (1 << 8 * lead) - 1)
        likely = (positions >= 0) & ((output.words[positions] ^ words_of(inputs.data)[inputs.start[row]]) & head == 0)
        shrinkable = list(map(Shrinkable, *(column.tolist() for column in (*columns, addends))))
        for start in starts[likely & (outputs >= 0)].tolist():
            cuts = self.shrinkage.cuts.get((row, start)) or self._find_cuts(row, start, shrinkable)
            if cuts and start + after_cuts(*cuts, ints([offset]))[0] == address:
                return int(start)
        return None

    def _find_cuts(self, row: int, start: int, sites: list[Shrinkable]) -> tuple[Ints, Ints] | None:
        old, mask = self._bytes_of(row)
        new = self._output.read_at(start, len(old))
        # Most wrong starts show within the first few sites.
        for count in dict.fromkeys((min(len(sites), 4), len(sites))):
            end = sites[count].offset if count < len(sites) else len(old)
            cuts = self._relocator.find_cuts(old, sites[:count], new, start)
            kept, kept_mask = _without(old[:end], cuts), _without(mask[:end], cuts)
            if len(kept) > len(new) or _different(kept, new[: len(kept)], kept_mask).any():
                return None
        removed = ints(accumulate((size for _, size in cuts), initial=0))
        self.shrinkage.cuts[row, start] = ints(offset for offset, _ in cuts), removed
        return self.shrinkage.cuts[row, start]


def _different(old: bytes, new: bytes, mask: bytes) -> Ints:
    before, after = np.frombuffer(old, np.uint8), np.frombuffer(new, np.uint8)
    different = before ^ after
    different &= np.frombuffer(mask, np.uint8) if mask else 0xFF
    return different.view(np.int8)


def _without(data: bytes, cuts: Cuts) -> bytes:
    starts, ends = [0, *(offset + size for offset, size in cuts)], [*(offset for offset, _ in cuts), len(data)]
    return b"".join(data[start:end] for start, end in zip(starts, ends, strict=True))
