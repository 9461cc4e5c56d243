"""Whether an input section's bytes are at an address, and where each of them is if the linker moved some."""

import re
from functools import cached_property
from itertools import accumulate

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Cuts, Shrinkable
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, numbered
from conformance.linkmodel.output import Output
from conformance.linkmodel.proof.targets import Targets
from conformance.linkmodel.resolution import Resolution
from conformance.linkmodel.types import words_of

_MOST_PATCHES = 64
_MAY_JOIN_THE_SLOTS = re.compile(r"^\.i?(got|plt|toc)")


class Fitter:
    def __init__(self, model: Resolution, output: Output, targets: Targets) -> None:
        self._inputs, self._output, self._targets = model.inputs, output, targets
        self._has_script = model.script.present
        self._fixed, self._relocator = model.placement.fixed, model.inputs.types.relocator
        self._cuts: dict[tuple[int, int], tuple[Ints, Ints]] = {}
        """By section and address: where each cut starts, and how much is gone before it."""
        self._sites = self._inputs.source[self._fixed.shrinkable]
        comparable = self._relocator.verbatim_code & ~self._fixed.split_stack & ~self._fixed.may_shrink
        self.verbatim: Mask = ~self._inputs.executable | comparable
        """Different bytes prove that the section is not there."""

    def homes(self, rows: Ints, addresses: Ints) -> Ints:
        """The output sections that could hold some input sections."""
        inputs, output = self._inputs, self._output
        homes = output.sections_at(addresses)
        if output.elf.linked and (thread_local := inputs.thread_local[rows]).any():
            homes[thread_local] = output.sections_at(addresses[thread_local], True)
        suits = at(output.loaded, homes) == (inputs.allocated[rows] & output.elf.linked)
        return np.where(suits & ~(at(self._slots, homes) & (inputs.size[rows] > 0)), homes, NONE)

    @cached_property
    def _slots(self) -> Mask:
        """The GOT and the PLT, where no input can be. Their zeros would pass for a lost variable."""
        if self._has_script or self._inputs.named(lambda name: bool(_MAY_JOIN_THE_SLOTS.match(name))).any():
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
        offsets = self.moved(rows, starts, offsets)
        if len(lists := np.flatnonzero(self._targets.is_constructor_list[rows])):
            lists, offsets = lists[self.is_in_array(starts[lists])], offsets.copy()
            offsets[lists] = self._inputs.size[rows[lists]] - self._output.elf.word_size - offsets[lists]
        return offsets

    def moved(self, rows: Ints, starts: Ints, offsets: Ints) -> Ints:
        """Where some offsets are in sections that start at those addresses."""
        if not len(shrunk := np.flatnonzero(self._fixed.may_shrink[rows])):
            return offsets
        offsets = offsets.copy()
        first, numbers = numbered(rows[shrunk], starts[shrunk])
        groups = np.split(shrunk[np.argsort(numbers, kind="stable")], np.cumsum(np.bincount(numbers))[:-1])
        for row, start, own in zip(rows[shrunk[first]].tolist(), starts[shrunk[first]].tolist(), groups, strict=True):
            if cuts := self._cuts.get((row, start)):
                offsets[own] = _after_cuts(*cuts, offsets[own])
        return offsets

    def sizes(self, rows: Ints, starts: Ints) -> Ints:
        sizes, shrunk = self._inputs.size[rows], self._fixed.may_shrink[rows]
        sizes[shrunk] = self.moved(rows[shrunk], starts[shrunk], sizes[shrunk])
        return sizes

    def is_in_array(self, addresses: Ints) -> Mask:
        kinds = at(self._output.type, self._output.sections_at(addresses), 0)
        return np.isin(kinds, (c.SHT_INIT_ARRAY, c.SHT_FINI_ARRAY))

    def differences(self, row: int, start: int) -> Ints | None:
        """The offsets of the fixed bytes that differ. None if the section has no room there."""
        [home] = self.homes(ints([row]), ints([start]))
        size, output = int(self._inputs.size[row]), self._output
        if home < 0 or start + size > output.base[home] + output.size[home]:
            return None
        old, mask = self._bytes_of(row)
        new = output.read(output.place(home, start), size)
        return np.flatnonzero(_different(old or bytes(len(new)), new or bytes(len(old)), mask))

    def _holds(self, rows: Ints, starts: Ints) -> Mask:
        inputs, output = self._inputs, self._output
        homes = self.homes(rows, starts)
        fits: Mask = (homes >= 0) & (starts - output.base[homes] <= output.size[homes] - inputs.size[rows])
        fits &= ~self._fixed.may_shrink[rows]
        turned = self._targets.is_constructor_list[rows] & (output.type[homes] != c.SHT_PROGBITS)
        compared = np.flatnonzero(fits & inputs.has_bytes[rows] & output.has_bytes[homes] & ~turned)
        same = self._fixed.match(rows[compared], homes[compared], starts[compared])
        fits[compared] = same
        doubtful = np.flatnonzero(fits & (inputs.has_bytes[rows] != output.has_bytes[homes])).tolist()
        if self._relocator.patched:
            doubtful += compared[~same & inputs.executable[rows[compared]]].tolist()
        for one in doubtful:
            fits[one] = self._only_patched(int(rows[one]), int(starts[one]))
        return fits

    def _only_patched(self, row: int, start: int) -> bool:
        different, patched = self.differences(row, start), self._relocator.patched
        if different is None or len(different) > 4 * _MOST_PATCHES or (len(different) and not patched):
            return False
        old = self._inputs[row].data
        words = set((different & ~3).tolist())
        return all(patched and patched(self._output, start + word, old[word : word + 4]) for word in words)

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
        homes = np.repeat(output.sections_at(ints([address - min(offset, 1)])), len(starts))
        positions = output.positions(homes, starts, np.full(len(starts), lead))
        head = words_of(self._fixed.mask)[inputs.start[row]] & (-1 if lead == 8 else (1 << 8 * lead) - 1)
        likely = (positions >= 0) & ((output.words[positions] ^ words_of(inputs.data)[inputs.start[row]]) & head == 0)
        shrinkable = list(map(Shrinkable, *(column.tolist() for column in (*columns, addends))))
        for start in starts[likely & (homes >= 0)].tolist():
            cuts = self._cuts.get((row, start)) or self._find_cuts(row, start, shrinkable)
            if cuts and start + _after_cuts(*cuts, ints([offset]))[0] == address:
                return int(start)
        return None

    def _find_cuts(self, row: int, start: int, sites: list[Shrinkable]) -> tuple[Ints, Ints] | None:
        assert self._relocator.find_cuts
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
        self._cuts[row, start] = ints(offset for offset, _ in cuts), removed
        return self._cuts[row, start]


def _different(old: bytes, new: bytes, mask: bytes) -> Ints:
    before, after = np.frombuffer(old, np.uint8), np.frombuffer(new, np.uint8)
    return ((before ^ after) & np.frombuffer(mask, np.uint8) if mask else before ^ after).astype(np.int64)


def _without(data: bytes, cuts: Cuts) -> bytes:
    starts, ends = [0, *(offset + size for offset, size in cuts)], [*(offset for offset, _ in cuts), len(data)]
    return b"".join(data[start:end] for start, end in zip(starts, ends, strict=True))


def _after_cuts(starts: Ints, removed: Ints, offsets: Ints) -> Ints:
    """An offset inside a cut goes to where the cut was."""
    count = starts.searchsorted(offsets)
    found: Ints = np.maximum(offsets - removed[count], at(starts - removed[:-1], count - 1, np.iinfo(np.int64).min))
    return found
