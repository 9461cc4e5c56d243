"""Where the bytes of a section are once a linker has taken some out."""

import numpy as np

from conformance.linkmodel.arrays import Ints, at, numbered
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.inputs.sections import Inputs


class Shrinkage:
    def __init__(self, inputs: Inputs, fixed: FixedBytes) -> None:
        self._inputs, self._may_shrink = inputs, fixed.may_shrink
        self.cuts: dict[tuple[int, int], tuple[Ints, Ints]] = {}
        """By section and address: where each cut starts, and how much is gone before it."""

    def moved(self, rows: Ints, starts: Ints, offsets: Ints) -> Ints:
        """Where some offsets are in sections that start at those addresses."""
        if not len(shrunk := np.flatnonzero(self._may_shrink[rows])):
            return offsets
        offsets = offsets.copy()
        first, numbers = numbered(rows[shrunk], starts[shrunk])
        groups = np.split(shrunk[np.argsort(numbers, kind="stable")], np.cumsum(np.bincount(numbers))[:-1])
        for row, start, own in zip(rows[shrunk[first]].tolist(), starts[shrunk[first]].tolist(), groups, strict=True):
            if cuts := self.cuts.get((row, start)):
                offsets[own] = after_cuts(*cuts, offsets[own])
        return offsets

    def sizes(self, rows: Ints, starts: Ints) -> Ints:
        return self.moved(rows, starts, self._inputs.size[rows])


def after_cuts(starts: Ints, removed: Ints, offsets: Ints) -> Ints:
    """An offset inside a cut goes to where the cut was."""
    count = starts.searchsorted(offsets)
    found: Ints = np.maximum(offsets - removed[count], at(starts - removed[:-1], count - 1, np.iinfo(np.int64).min))
    return found
