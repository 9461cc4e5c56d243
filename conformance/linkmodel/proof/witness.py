"""The witness: an address for each input section, and a definition for each name."""

import numpy as np

from conformance import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, first_by, ints, mask_of, nones, numbered, ranks
from conformance.linkmodel.output import Output
from conformance.linkmodel.proof.fitting import Fitter
from conformance.linkmodel.proof.targets import Targets
from conformance.linkmodel.resolution import Resolution

_TEMPLATE = 1 << 60
"""Added to a thread-local address, which other sections may have too."""


class Witness:
    def __init__(self, model: Resolution, output: Output, targets: Targets, fitter: Fitter) -> None:
        inputs = self._inputs = model.inputs
        self._output, self._targets, self._fitter = output, targets, fitter
        self.home, self.start, self.size = nones(len(inputs)), nones(len(inputs)), inputs.size.copy()
        self.placed, self.sure = mask_of([], len(inputs)), mask_of([], len(inputs))
        """A section is sure if no correct link could have it elsewhere."""
        self.provisional = (targets.copy_count > 1) & ~(inputs.settled & (targets.original == np.arange(len(inputs))))
        """Its bytes may have come from another copy, with references of its own."""
        self.placed_copy = nones(len(inputs))
        """By `Targets.original`."""
        self.chosen = np.where(targets.candidate_count == 1, targets.first_choice, NONE)
        """By name."""
        contested = np.flatnonzero(targets.candidate_count > 1)
        self._rivals, owners = targets.candidates(contested)
        units = at(targets.original, inputs.symbol_home[self._rivals], NONE)
        varied = mask_of(
            owners[(units != first_by(owners, units, len(contested))[owners]) | (units < 0)], len(contested)
        )
        self._rivals = self._rivals[~varied[owners]]
        """The definitions that are in copies of one section, so that placing a copy decides."""
        self._occupied: tuple[Ints, Ints, Ints] | None = None
        self.origin = self._origins()
        """What to add to a relocated value to get an address: an unloaded section is addressed from its start."""

    def _origins(self) -> Ints:
        inputs, output = self._inputs, self._output
        if not output.elf.linked:
            return np.zeros(len(inputs), np.int64)
        unloaded = {one.name: output.base[one.index] for one in reversed(output.sections) if not one.allocated}
        origins = ints(unloaded.get(name, NONE) for name in inputs.section_names.texts)[inputs.name]
        return np.where(inputs.allocated, 0, origins)

    def place(self, rows: Ints, starts: Ints, sure: Mask | bool) -> None:
        inputs = self._inputs
        self.home[rows], self.start[rows] = self._fitter.homes(rows, starts), starts
        self.size[rows] = self._fitter.sizes(rows, starts)
        self.placed[rows], self.sure[rows] = True, sure
        unloaded = rows[~inputs.allocated[rows] & self._output.elf.linked]
        self.origin[unloaded] = self._output.base[self.home[unloaded]]
        copies = self._targets.original[rows]
        self.placed_copy[copies] = np.where(self.placed_copy[copies] < 0, rows, self.placed_copy[copies])
        if (self._targets.copy_count[rows] > 1).any():
            waiting = self._rivals[self.placed[inputs.symbol_home[self._rivals]]]
            waiting = waiting[self.chosen[inputs.symbols.name[waiting]] < 0]
            self.chosen[inputs.symbols.name[waiting]] = waiting
        self._occupied = None

    def replace(self, rows: Ints, copies: Ints) -> None:
        """Other copies take the place of some sections."""
        self.placed[rows], self.placed_copy[self._targets.original[rows]] = False, NONE
        lost = at(mask_of(rows, len(self.placed)), at(self._inputs.symbol_home, self.chosen, NONE))
        self.chosen[lost & (self._targets.candidate_count > 1)] = NONE
        self.provisional[copies] = True
        self.place(copies, self.start[rows], self.sure[rows])
        self.sure[rows] = False

    def definitions(self, symbols: Ints) -> tuple[Ints, Ints]:
        """The global name of each symbol, or 0, and its definition; the likeliest where none is chosen."""
        names = at(self._targets.name, symbols, 0)
        chosen = self.chosen[names]
        local = np.where(at(self._inputs.symbols.defined, symbols), symbols, NONE)
        return names, np.where(names == 0, local, np.where(chosen < 0, self._targets.first_choice[names], chosen))

    def is_decided(self, names: Ints, definitions: Ints) -> Mask:
        placed: Mask = at(self.placed, at(self._inputs.symbol_home, definitions, NONE))
        holds: Mask = placed & ((names == 0) | (self.chosen[names] >= 0))
        return holds

    def addresses(self, definitions: Ints) -> Ints:
        """Of symbols in placed sections."""
        rows = self._inputs.symbol_home[definitions]
        starts = self.start[rows]
        found: Ints = starts + self._fitter.moved(rows, starts, self._inputs.symbols.value[definitions])
        return found

    def symbol_values(self, definitions: Ints, addresses: Ints, branches: Mask) -> Ints:
        """From where references lead. A branch may leave out the instruction set's bit, or skip a prologue."""
        relocator, symbols = self._inputs.types.relocator, self._inputs.symbols
        values = addresses & ~relocator.mode_bit | at(symbols.value, definitions, 0) & relocator.mode_bit
        values -= relocator.entry_offset(at(symbols.other, definitions, 0)) if relocator.entry_offset else 0
        return np.where(branches, values, addresses)

    def fit(self, names: Ints, definitions: Ints, addresses: Ints) -> tuple[Ints, Ints]:
        """A definition of each symbol that can be at an address, or NONE, and where its section then starts."""
        first, numbers = numbered(definitions, addresses)
        names, definitions, addresses = names[first], definitions[first], addresses[first]
        open_names = np.flatnonzero((names > 0) & (self.chosen[names] < 0))
        others, owners = self._targets.candidates(names[open_names])
        fixed = np.flatnonzero((names == 0) | (self.chosen[names] >= 0))
        tried, owners = np.concatenate((definitions[fixed], others)), np.concatenate((fixed, open_names[owners]))
        rows = self._inputs.symbol_home[tried]
        usable = at(self._targets.followed, rows)
        order = np.flatnonzero(usable)[np.argsort(~self.placed[rows[usable]], kind="stable")]
        tried, owners, rows = tried[order], owners[order], rows[order]
        found, starts = nones(len(first)), nones(len(first))
        # The first candidate nearly always fits, so the others wait for their turn.
        for most in (1, 4, len(tried)):
            now = ranks(owners) < most
            fits, where = self._fitter.fit(rows[now], self._inputs.symbols.value[tried[now]], addresses[owners[now]])
            copy = np.where(self.sure[rows[now]], rows[now], self.placed_copy[self._targets.original[rows[now]]])
            fits &= ~at(self.sure, copy) | (at(self.start, copy) == where)
            best = first_by(owners[now][fits], np.flatnonzero(fits), len(first))
            found[best >= 0], starts[best >= 0] = tried[now][best[best >= 0]], where[best[best >= 0]]
            left = ~now & (found[owners] < 0)
            tried, owners, rows = tried[left], owners[left], rows[left]
            if not len(tried):
                break
        return found[numbers], starts[numbers]

    def occupants(self, starts: Ints, sizes: Ints | int, thread_local: Mask | bool = False) -> Ints:
        """A placed section that overlaps each range, or NONE."""
        lows, highs, rows = self.occupied
        starts = starts + np.where(thread_local, _TEMPLATE, 0)
        last = lows.searchsorted(starts + sizes) - 1
        return np.where(at(highs, last, 0) > starts, at(rows, last, NONE), NONE)

    @property
    def occupied(self) -> tuple[Ints, Ints, Ints]:
        """The starts of the placed sections in order, the farthest end so far, and whose that is."""
        if self._occupied is None:
            rows, lows = self.in_order(self.placed)
            highs = lows + self.size[rows]
            farthest = np.maximum.accumulate(highs)
            reaches = np.maximum.accumulate(np.where(highs == farthest, np.arange(len(rows)), 0))
            self._occupied = lows, farthest, rows[reaches]
        return self._occupied

    def in_order(self, which: Mask) -> tuple[Ints, Ints]:
        """Some placed sections by address, and numbers that differ as their starts do."""
        rows = np.flatnonzero(which & (self.size > 0))
        lows = self.start[rows] + np.where(self.takes_no_room(rows), _TEMPLATE, 0)
        order = np.argsort(lows, kind="stable")
        return rows[order], lows[order]

    def takes_no_room(self, rows: Ints) -> Mask:
        holds: Mask = (
            self._inputs.thread_local[rows] & (self._inputs.type[rows] == c.SHT_NOBITS) & self._output.elf.linked
        )
        return holds

    def shared(self) -> Mask:
        """The sections that have their address in common with one that is no copy of theirs."""
        rows, lows = self.in_order(self.placed)
        first, _ = numbered(lows, self._targets.original[rows])
        addresses = np.unique(lows, return_inverse=True)[1]
        return mask_of(rows[np.bincount(addresses[first], minlength=len(rows))[addresses] > 1], len(self.placed))
