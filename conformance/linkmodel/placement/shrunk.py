"""Fits code out of which a linker may have taken bytes."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from conformance.arch.relocations import Cuts, Shrinkable
from conformance.linkmodel.arrays import Ints, ints
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.fixed import FixedBytes, different_bytes
from conformance.linkmodel.inputs.howtos import words_of
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.shrinkage import Shrinkage, after_cuts

_MOST_CHANGED = 4
"""With more, the section may as well have been relaxed in a way that is not known."""
_SUSPECTS = 3
_FIRST_SITES = 4


class Changed(NamedTuple):
    start: int
    first: int
    """The offset of the first byte that is not as it should be."""


class ShrunkFitter:
    def __init__(
        self,
        inputs: Inputs,
        fixed: FixedBytes,
        output: Output,
        shrinkage: Shrinkage,
        homes: Callable[[Ints, Ints], Ints],
    ) -> None:
        """`homes` gives the output sections that could hold some sections at some addresses."""
        self._homes = homes
        self._inputs, self._fixed, self._output, self._shrinkage = inputs, fixed, output, shrinkage
        self._relocator, self._sections = inputs.howtos.relocator, inputs.source[fixed.shrinkable]

    def fit(self, row: int, offset: int, address: int) -> int | None:
        """Where the section starts if that offset is at that address."""
        sites = self._sites(row)
        for start in self._starts(row, offset, address, by_first_bytes=True):
            if (row, start) not in self._shrinkage.cuts:
                # Most wrong starts show within the first few sites.
                for count in dict.fromkeys((min(len(sites), _FIRST_SITES), len(sites))):
                    cuts, different = self._tried(row, start, sites, count)
                    if len(different):
                        break
                else:
                    self._note(row, start, cuts)
            if self._has_at(row, start, offset, address):
                return start
        return None

    def fit_changed(self, row: int, offset: int, address: int) -> Changed | None:
        """The same for a section of which one instruction differs. A changed site misleads on its own length."""
        sites = self._sites(row)
        for start in self._starts(row, offset, address, by_first_bytes=offset > 0):
            cuts, different = self._tried(row, start, sites, len(sites))
            attempts = [(cuts, different, int(different[0]))] if len(different) else []
            if len(different) > _MOST_CHANGED:
                attempts = list(self._with_another_length(row, start, sites, int(different[0])))
            for cuts, different, first in sorted(attempts, key=lambda one: len(one[1]))[:1]:
                if len(different) <= min(_MOST_CHANGED, self._inputs.size[row] // 4):
                    self._note(row, start, cuts)
                    if self._has_at(row, start, offset, address):
                        return Changed(start, first)
                    del self._shrinkage.cuts[row, start]
        return None

    def _with_another_length(
        self, row: int, start: int, sites: list[Shrinkable], mismatch: int
    ) -> Iterator[tuple[Cuts, Ints, int]]:
        last = bisect_right([one.offset for one in sites], mismatch)
        for position in reversed(range(max(last - _SUSPECTS, 0), last)):
            site = sites[position]
            for kept in range(0, min(site.size, 64) + 1, 2):
                told = [*sites[:position], site._replace(kept=kept), *sites[position + 1 :]]
                yield *self._tried(row, start, told, len(told)), site.offset

    def _rows(self, row: int) -> Ints:
        return self._fixed.shrinkable[slice(*self._sections.searchsorted([row, row + 1]))]

    def _sites(self, row: int) -> list[Shrinkable]:
        rows, relocations = self._rows(row), self._inputs.relocations
        columns = (relocations.offset, relocations.type, relocations.addend)
        sizes = self._fixed.windows(rows)[1] - relocations.offset[rows]
        return list(map(Shrinkable, *(column[rows].tolist() for column in columns), sizes.tolist()))

    def _starts(self, row: int, offset: int, address: int, *, by_first_bytes: bool) -> list[int]:
        """How much is gone before the offset is not known, so each start that could be is tried."""
        inputs, output = self._inputs, self._output
        low, high = self._fixed.windows(self._rows(row))
        most = min(int((high - low)[low < offset].sum()), max(offset, 0))
        starts = address - offset + np.arange(0, most + 1, 2)
        lead = min(int(low[0]), 8) * by_first_bytes
        outputs = np.repeat(self._homes(ints([row]), ints([address - min(offset, 1)])), len(starts))
        positions = output.positions(outputs, starts, np.full(len(starts), lead))
        head = words_of(self._fixed.mask)[inputs.start[row]] & (-1 if lead == 8 else (1 << 8 * lead) - 1)
        likely = (positions >= 0) & ((output.words[positions] ^ words_of(inputs.data)[inputs.start[row]]) & head == 0)
        return sorted(starts[likely & (outputs >= 0)].tolist(), key=lambda start: start % inputs.alignment[row] != 0)

    def _tried(self, row: int, start: int, sites: list[Shrinkable], count: int) -> tuple[Cuts, Ints]:
        """The cuts of the first sites, and the offsets up to the next one at which fixed bytes then differ."""
        old, mask = self._fixed.with_mask(row)
        new, end = self._output.read_at(start, len(old)), sites[count].offset if count < len(sites) else len(old)
        cuts = self._relocator.find_cuts(old, sites[:count], new, start)
        kept, kept_mask = _without(old[:end], cuts), _without(mask[:end], cuts)
        size = min(len(kept), len(new))
        different = np.flatnonzero(different_bytes(kept[:size], new[:size], kept_mask[:size]))
        different = np.append(different, np.arange(size, len(kept)))
        if len(different):
            starts, removed = _as_columns(cuts)
            different = different + removed[(starts - removed[:-1]).searchsorted(different, "right")]
        return cuts, different

    def _note(self, row: int, start: int, cuts: Cuts) -> None:
        self._shrinkage.cuts[row, start] = _as_columns(cuts)

    def _has_at(self, row: int, start: int, offset: int, address: int) -> bool:
        cuts = self._shrinkage.cuts.get((row, start))
        return bool(cuts and start + after_cuts(*cuts, ints([offset]))[0] == address)


def _as_columns(cuts: Cuts) -> tuple[Ints, Ints]:
    return ints(offset for offset, _ in cuts), ints(accumulate((size for _, size in cuts), initial=0))


def _without(data: bytes, cuts: Cuts) -> bytes:
    starts, ends = [0, *(offset + size for offset, size in cuts)], [*(offset for offset, _ in cuts), len(data)]
    return b"".join(data[start:end] for start, end in zip(starts, ends, strict=True))
