"""The placement while it is being found."""

import numpy as np

from conformance.base.constants import STT_FUNC
from conformance.linkmodel.arrays import (
    NONE,
    Ints,
    Mask,
    at,
    counts_of,
    distinct,
    first_by,
    ints,
    mask_of,
    nones,
    numbered,
    ranks,
)
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.liveness.liveness import Liveness
from conformance.linkmodel.placement.fitting import Fitter
from conformance.linkmodel.placement.placement import Placement
from conformance.linkmodel.stage import Certainty


class Draft(Placement):
    def __init__(self, liveness: Liveness, output: Output, fitter: Fitter) -> None:
        inputs, symbols = liveness.inputs, liveness.symbols
        super().__init__(inputs, symbols, fitter.shrinkage, linked=output.elf.linked)
        self._output, self._fitter, self._copies = output, fitter, symbols.copies
        self.in_doubt = liveness.doubts.sections(Aspect.CONTENTS)
        self._ceiling = np.where(symbols.copies.expected, Certainty.CERTAIN, Certainty.ONE_COPY).astype(np.int8)
        """The most that finding a section's bytes can show."""
        self._ceiling[self.in_doubt] = Certainty.POSSIBLE
        self._in_copies = self._definitions_in_copies()
        if output.elf.linked:
            self.origin = self._origins(liveness)

    def _origins(self, liveness: Liveness) -> Ints:
        """By the output section of its name, or of the statement that takes it."""
        inputs, output, takers = self._inputs, self._output, liveness.request.script.takers
        shifts = {one.name: output.shift[one.index] for one in reversed(output.sections) if output.shift[one.index]}
        origins = ints(shifts.get(name, NONE) for name in inputs.section_names.texts)[inputs.name]
        by_taker = ints(shifts.get(one.section.name, NONE) for one in takers)
        gnu, lld = (np.where(own >= 0, at(by_taker, own, NONE), origins) for own in inputs.matching.taker)
        origins = np.where(gnu == NONE, lld, gnu)
        is_overlaid = np.isin(origins, output.shift[output.overlaid])
        return np.where(inputs.allocated != is_overlaid, np.where(inputs.allocated, 0, NONE), origins)

    def _definitions_in_copies(self) -> Ints:
        """Those of the names that only the copies of one section define, so that placing a copy decides."""
        contested = np.flatnonzero(self._symbols.count > 1)
        rivals, owners = self._symbols.candidates(contested)
        originals = at(self._copies.original, self._inputs.symbol_section[rivals], NONE)
        is_other = (originals != first_by(owners, originals, len(contested))[owners]) | (originals < 0)
        found: Ints = rivals[~mask_of(owners[is_other], len(contested))[owners]]
        return found

    def tell_apart(self, rows: Ints) -> None:
        """Something that only these sections have is in the output, so no other copy can pass for them."""
        inputs, copies = self._inputs, self._copies
        own = mask_of(rows, len(inputs)) & ~self.in_doubt
        outdone = at(copies.in_any_copy(inputs.groups_with(own & ~copies.expected)), inputs.group) & ~self.in_doubt
        self._ceiling[outdone] = Certainty.ONE_COPY
        self._ceiling[own] = Certainty.CERTAIN

    def place(self, rows: Ints, starts: Ints, certainty: Ints | Certainty) -> None:
        """Sections that lie in one piece from those addresses on."""
        inputs = self._inputs
        self.note(rows, self._fitter.output_sections(rows, starts), starts, certainty)
        self.size[rows] = self._shrinkage.sizes(rows, starts)
        if self._linked:
            self.origin[rows] = self._output.shift[self.output_section[rows]]
        originals = self._copies.original[rows]
        self.placed_copy[originals] = np.where(self.placed_copy[originals] < 0, rows, self.placed_copy[originals])
        if (self._copies.count[rows] > 1).any():
            waiting = self._in_copies[self.found[inputs.symbol_section[self._in_copies]]]
            waiting = waiting[self.chosen[inputs.symbols.name[waiting]] < 0]
            self.chosen[inputs.symbols.name[waiting]] = waiting
        self._occupancy.clear()

    def note(self, rows: Ints, outputs: Ints, starts: Ints, certainty: Ints | Certainty) -> None:
        """Sections of which only the start is known."""
        self.output_section[rows], self.address[rows] = outputs, starts
        self.certainty[rows] = np.minimum(self._ceiling[rows], certainty)

    def rule_out(self, rows: Ints) -> None:
        self.certainty[rows[~self.in_doubt[rows] & ~self.found[rows]]] = Certainty.ABSENT

    def replace(self, rows: Ints, copies: Ints) -> None:
        """Other copies take the place of some sections."""
        certainty = np.minimum(self.certainty[rows], Certainty.ONE_COPY)
        self.certainty[rows], self.size[rows] = Certainty.UNKNOWN, 0
        self.placed_copy[self._copies.original[rows]] = NONE
        lost = at(mask_of(rows, len(self.certainty)), at(self._inputs.symbol_section, self.chosen, NONE))
        self.chosen[lost & (self._symbols.count > 1)] = NONE
        self.place(copies, self.address[rows], certainty)

    @property
    def lacks_a_copy(self) -> Mask:
        """Neither it nor any copy of it is placed."""
        return np.less(self.placed_copy[self._copies.original], 0)

    def gaps(self, outputs: Ints, taken: Mask) -> tuple[Ints, Ints]:
        """The ranges of some output sections that none of the input sections `taken` has, each within one."""
        output = self._output
        outputs = outputs[output.has_bytes[outputs] & (output.size[outputs] > 0)]
        occupancy, limits = self.occupancy_of(taken), output.base + output.size
        points = distinct(np.concatenate((output.base[outputs], limits[outputs], occupancy.starts, occupancy.ends)))
        starts, ends = points[:-1], points[1:]
        holders = output.sections_at(starts)
        inside = np.isin(holders, outputs) & (ends <= limits[holders])
        last = occupancy.starts.searchsorted(starts, "right") - 1
        free = inside & ((last < 0) | (at(occupancy.ends, last, 0) <= starts))
        return starts[free], ends[free]

    def symbol_values(self, definitions: Ints, addresses: Ints, branches: Mask, skips: Mask) -> Ints:
        """From where references lead. One may leave out the instruction set's bit, and a call may skip a prologue."""
        relocator, symbols = self._inputs.howtos.relocator, self._inputs.symbols
        values = (addresses & ~relocator.mode_bit) | (at(symbols.value, definitions, 0) & relocator.mode_bit)
        is_function = at(symbols.type, definitions, 0) == STT_FUNC
        values = np.where(branches | is_function, values, addresses)
        found: Ints = values - relocator.entry_offset(at(symbols.other, definitions, 0)) * skips
        return found

    def fit(self, names: Ints, definitions: Ints, addresses: Ints) -> tuple[Ints, Ints]:
        """A definition of each symbol that can be at an address, or NONE, and where its section then starts."""
        first, numbers = numbered(definitions, addresses)
        names, definitions, addresses = names[first], definitions[first], addresses[first]
        is_open = (names > 0) & (self.chosen[names] < 0)
        open_names, settled = np.flatnonzero(is_open), np.flatnonzero(~is_open)
        others, owners = self._symbols.candidates(names[open_names])
        tried, owners = np.append(definitions[settled], others), np.append(settled, open_names[owners])
        rows = self._inputs.symbol_section[tried]
        usable = np.flatnonzero(at(self._inputs.whole, rows))
        order = usable[np.argsort(self.certainty[rows[usable]] < Certainty.POSSIBLE, kind="stable")]
        tried, owners = tried[order], owners[order]
        found, starts = nones(len(first)), nones(len(first))
        # The first candidate nearly always fits, so the others wait for their turn.
        for most in (1, 4, len(tried)):
            now = ranks(owners) < most
            fits, where = self._fits(tried[now], addresses[owners[now]])
            best = first_by(owners[now][fits], np.flatnonzero(fits), len(first))
            found[best >= 0], starts[best >= 0] = tried[now][best[best >= 0]], where[best[best >= 0]]
            left = ~now & (found[owners] < 0)
            tried, owners = tried[left], owners[left]
            if not len(tried):
                break
        return found[numbers], starts[numbers]

    def has_a_twin(self, names: Ints, definitions: Ints, addresses: Ints) -> Mask:
        """Whether another candidate, in a section that is no copy of this one's, could be at that address as well."""
        sections = self._inputs.symbol_section
        contested = np.flatnonzero((self._symbols.count[names] > 1) & (self._symbols.definition[names] != definitions))
        others, owners = self._symbols.candidates(names[contested])
        owners = contested[owners]
        unrelated = (
            at(self._copies.original, sections[others], NONE) != self._copies.original[sections[definitions[owners]]]
        )
        usable = unrelated & at(self._inputs.whole, sections[others])
        fits = self._fits(others[usable], addresses[owners[usable]])[0]
        return counts_of(owners[usable][fits], len(names)) > 0

    def _fits(self, definitions: Ints, addresses: Ints) -> tuple[Mask, Ints]:
        rows = self._inputs.symbol_section[definitions]
        fits, starts = self._fitter.fit(rows, self._inputs.symbols.value[definitions], addresses)
        is_located = self.certainty[rows] >= Certainty.ONE_COPY
        copy = np.where(is_located, rows, self.placed_copy[self._copies.original[rows]])
        is_elsewhere = (at(self.certainty, copy, 0) >= Certainty.ONE_COPY) & (at(self.address, copy) != starts)
        return fits & ~is_elsewhere, starts
