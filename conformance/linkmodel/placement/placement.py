"""The one placement: an address for each input section, a definition for each name, and how sure each is."""

from typing import NamedTuple

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, counts_of, mask_of, nones, numbered
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.markers import Markers
from conformance.linkmodel.placement.shrinkage import Shrinkage
from conformance.linkmodel.stage import Certainty, Stage, derived
from conformance.linkmodel.symbols.table import SymbolTable

_TEMPLATE = 1 << 60
"""Added to a thread-local address, which other sections may have too."""


class Occupancy(NamedTuple):
    """The sections that take room, by address."""

    starts: Ints
    ends: Ints
    """The farthest end so far."""
    owners: Ints
    """Whose end that is."""


class Placement(Stage):
    """Its columns are by input section. With no output, nothing is known of any."""

    def __init__(self, inputs: Inputs, symbols: SymbolTable, shrinkage: Shrinkage, *, linked: bool) -> None:
        self._inputs, self._symbols, self._shrinkage, self._linked = inputs, symbols, shrinkage, linked
        size = len(inputs)
        self.certainty = np.full(size, Certainty.UNKNOWN, np.int8)
        self.output_section, self.address = nones(size), nones(size)
        """Of a mergeable section, only the first element is known to be there."""
        self.size = np.zeros(size, np.int64)
        """The room that it takes; 0 where its end is not known."""
        self.first_change = nones(size)
        """The first offset at which a byte that must be copied is not, or NONE."""
        self.placed_copy = nones(size)
        """By `Copies.original`."""
        self.look_alike = nones(size)
        """One number for the sections that certainly have a set of places between them, in some order."""
        self._likeliest = np.where(symbols.assigned & symbols.linker_defines, NONE, symbols.likeliest)
        self.chosen = np.where(symbols.count == 1, self._likeliest, NONE)
        """By name."""
        self.origin = np.zeros(size, np.int64)
        """What to add to a relocated value to get an address: an unloaded section is addressed from its start."""
        self.markers, self.marked = Markers(), mask_of([], size)
        self._occupancy: list[Occupancy] = []

    @property
    def absent(self) -> Mask:
        return np.equal(self.certainty, Certainty.ABSENT)

    @property
    def found(self) -> Mask:
        """Its bytes are at its address, if perhaps as another section's."""
        return np.greater_equal(self.certainty, np.int8(Certainty.POSSIBLE))

    @property
    def located(self) -> Mask:
        """No sound link has it, or its copy, elsewhere. Only such a place accuses."""
        return np.greater_equal(self.certainty, np.int8(Certainty.ONE_COPY))

    @property
    def certain(self) -> Mask:
        return np.equal(self.certainty, np.int8(Certainty.CERTAIN))

    @derived
    def accounted(self) -> Mask:
        """It is located, or a look-alike or a located section has the place that is guessed. Such a place proves."""
        is_folded = np.isin(self.address, self.address[self.located & (self.size > 0)]) & (self.size > 0)
        holds: Mask = self.located | (self.found & ((self.look_alike != NONE) | is_folded))
        return holds

    def definitions(self, symbols: Ints) -> tuple[Ints, Ints]:
        """The global name of each symbol, or 0, and its definition; the likeliest where none is chosen."""
        names = at(self._inputs.key, symbols, 0)
        chosen = self.chosen[names]
        local = np.where(at(self._inputs.symbols.defined, symbols), symbols, NONE)
        return names, np.where(names == 0, local, np.where(chosen < 0, self._likeliest[names], chosen))

    def is_decided(self, names: Ints, definitions: Ints) -> Mask:
        """Whether each symbol has one definition, in a section that was found."""
        sections = at(self._inputs.symbol_section, definitions, NONE)
        found = at(self.certainty, sections, Certainty.UNKNOWN) >= Certainty.POSSIBLE
        holds: Mask = found & ((names == 0) | (self.chosen[names] >= 0))
        return holds

    def addresses_in(self, rows: Ints, offsets: Ints) -> Ints:
        starts = self.address[rows]
        found: Ints = starts + self._shrinkage.moved(rows, starts, offsets)
        return found

    def addresses(self, definitions: Ints) -> Ints:
        """Of symbols in sections that were found."""
        return self.addresses_in(self._inputs.symbol_section[definitions], self._inputs.symbols.value[definitions])

    def occupants(self, starts: Ints, sizes: Ints | int, thread_local: Mask | bool = False) -> Ints:
        """A section that overlaps each range, or NONE."""
        occupancy = self.occupancy
        starts = starts + np.where(thread_local, _TEMPLATE, 0)
        last = occupancy.starts.searchsorted(starts + sizes) - 1
        return np.where(at(occupancy.ends, last, 0) > starts, at(occupancy.owners, last, NONE), NONE)

    @property
    def occupancy(self) -> Occupancy:
        if not self._occupancy:
            self._occupancy.append(self.occupancy_of(self.found))
        return self._occupancy[0]

    def occupancy_of(self, which: Mask) -> Occupancy:
        rows, starts = self.in_order(which)
        ends = starts + self.size[rows]
        farthest = np.maximum.accumulate(ends)
        reaches = np.maximum.accumulate(np.where(ends == farthest, np.arange(len(rows)), 0))
        return Occupancy(starts=starts, ends=farthest, owners=rows[reaches])

    def in_order(self, which: Mask) -> tuple[Ints, Ints]:
        """Some sections by address, and numbers that differ as their starts do."""
        rows = np.flatnonzero(which & (self.size > 0))
        starts = self.address[rows] + np.where(self.takes_no_room(rows), _TEMPLATE, 0)
        order = np.argsort(starts, kind="stable")
        return rows[order], starts[order]

    def takes_no_room(self, rows: Ints) -> Mask:
        holds: Mask = self._inputs.thread_local[rows] & (self._inputs.type[rows] == c.SHT_NOBITS) & self._linked
        return holds

    def shared(self) -> Mask:
        """The sections that have their address in common with one that is no copy of theirs."""
        rows, starts = self.in_order(self.found)
        first, _ = numbered(starts, self._symbols.copies.original[rows])
        addresses = np.unique(starts, return_inverse=True)[1]
        return mask_of(rows[counts_of(addresses[first], len(rows))[addresses] > 1], len(self.certainty))
