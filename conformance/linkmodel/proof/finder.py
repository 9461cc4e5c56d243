"""Builds the witness: from symbols, then along references, then by search. Guesses come last."""

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access
from conformance.linkmodel.arrays import (
    NONE,
    Ints,
    Mask,
    among,
    at,
    batches,
    commonest_by,
    distinct,
    first_by,
    ints,
    mask_of,
    nones,
)
from conformance.linkmodel.proof.checker import Checker
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.duties import duties
from conformance.linkmodel.proof.frames import Frames
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.seeker import Seeker, trial
from conformance.linkmodel.proof.stubs import MOST_HOPS
from conformance.linkmodel.proof.targets import Kind
from conformance.linkmodel.proof.verdicts import Verdict
from conformance.linkmodel.resolution import Drop

Leads = tuple[Ints, Ints, Ints]
"""Global names or 0, definitions, and the addresses that something gives them."""

_LEADING = (Access.ADDRESS, Access.BRANCH, Access.CALL, Access.TP_OFFSET, Access.DTP_OFFSET)
_MOST_ROUNDS = 12
_BATCH = 60_000


class Finder:
    def __init__(self, context: Context, checker: Checker, frames: Frames, reached: Mask) -> None:
        self._context, self._checker, self._frames, self._reached = context, checker, frames, reached
        self._inputs, self._witness, self._targets = context.inputs, context.witness, context.targets
        self._seeker = Seeker(context, checker, reached)
        self.batches: list[tuple[Readings, Ints]] = []
        """Readings, each with the section on whose placement it rests."""
        self._read_in = nones(len(self._inputs))
        """The batch that holds each section's readings."""
        self._guesses: list[Leads] = []
        self._rejected: list[Leads] = []
        self._guessing = False
        self.changed = mask_of([], len(self._inputs))
        """Placed by a symbol or reference, although some of their fixed bytes differ."""

    def find(self) -> None:
        context, listed, model = self._context, self._context.listed, self._context.model
        marked = np.flatnonzero(model.placement.placed & model.marked & self._targets.followed)
        fits, starts = context.fitter.fit(marked, np.zeros_like(marked), model.placement.address[marked])
        self._witness.place(marked[fits], starts[fits], True)
        self._witness.provisional[marked] = False
        self._follow((np.zeros_like(listed.locals), listed.locals, listed.local_addresses))
        names, addresses = listed.names, listed.addresses
        if not model.link.command.shared and context.output.elf.linked and model.entry_is_known:
            entry = self._inputs.names.numbers([model.entry])
            names, addresses = (
                np.append(names, entry),
                np.append(addresses, [context.output.elf.entry % (1 << 63)][: len(entry)]),
            )
        for contested in (False, True):
            own = (self._targets.candidate_count[names] > 1) == contested
            self._follow((names[own], self._targets.first_choice[names[own]], addresses[own].astype(np.int64)))
        by_symbols, self._rejected = self._rejected, []
        others = np.flatnonzero(
            model.placement.placed & self._targets.followed & (self._witness.placed_copy[self._targets.original] < 0)
        )
        fits, starts = context.fitter.fit(others, np.zeros_like(others), model.placement.address[others])
        self._witness.place(others[fits], starts[fits], True)
        self._spread()
        self._force(by_symbols, 0.5)
        self._search()
        self._force(self._rejected, 0.05)
        self._guessing = True
        self._search()

    def try_other_copies(self, doubted: Ints) -> bool:
        """Lets each provisional section give way to a copy whose relocations fare better. Whether any did."""
        witness, context = self._witness, self._context
        copies, owners = self._targets.copies.join(self._targets.original[doubted])
        usable = (~witness.placed[copies] | (copies == doubted[owners])) & self._targets.followed[copies]
        copies, owners = copies[usable], owners[usable]
        fits, starts = context.fitter.fit(copies, np.zeros_like(copies), witness.start[doubted[owners]])
        copies, owners, starts = copies[fits], owners[fits], starts[fits]
        scores = trial(context, self._checker, copies, starts)
        ranked = np.lexsort((copies != doubted[owners], scores.open, scores.doubted, scores.refuted))
        best = first_by(owners[ranked], copies[ranked], len(doubted))
        better = (best >= 0) & (best != doubted)
        witness.replace(doubted[better], best[better])
        if better.any():
            self._guessing = False
            self._spread()
            self._guessing = True
            self._spread()
        return bool(better.any())

    def readings(self) -> list[tuple[Readings, Ints]]:
        """Those that still hold."""
        for number, (read, anchors) in enumerate(self.batches):
            in_frame = anchors != self._inputs.source[read.row]
            holds = self._witness.placed[anchors] & (in_frame | (self._read_in[anchors] == number))
            if not holds.all():
                self.batches[number] = read[holds], anchors[holds]
        return self.batches

    def _search(self) -> None:
        for _ in range(_MOST_ROUNDS):
            self._spread()
            wanted = duties(self._context, self._reached) & (self._witness.placed_copy[self._targets.original] < 0)
            wanted &= self._inputs.has_bytes
            wanted = (
                mask_of(self._targets.original[wanted], len(wanted))[self._targets.original] & self._targets.followed
            )
            rows, starts = self._seeker.seek(np.flatnonzero(wanted & ~self._context.model.gone), guess=self._guessing)
            if not len(rows):
                return
            comparable = ~self._inputs.executable[rows] | self._context.relocator.verbatim_code
            self._witness.place(rows, starts, comparable & self._inputs.closed & (not self._guessing))
        self._spread()

    def _spread(self) -> None:
        witness, retried = self._witness, False
        while True:
            if len(unread := np.flatnonzero(witness.placed & (self._read_in < 0))):
                self._read_sections(unread)
            elif len((records := self._frames.match())[0]):
                self._read(*records)
            elif not retried and len(waiting := self._waiting_for_a_base()):
                self._read_in[waiting], retried = NONE, True
            elif self._guessing and self._guesses:
                leads, self._guesses = _joined(self._guesses), []
                self._follow(leads, sure=False)
            else:
                return

    def _waiting_for_a_base(self) -> Ints:
        waiting = [anchors[read.verdict == Verdict.UNKNOWN_BASE] for read, anchors in self.readings()]
        return distinct(np.concatenate([ints([]), *waiting]))

    def _read_sections(self, sections: Ints) -> None:
        witness, counts = self._witness, np.diff(self._inputs.first_relocation)[sections]
        for some in (sections[batch] for batch in batches(counts, _BATCH)):
            rows, owners = self._inputs.relocations_in(some)
            self._read_in[some] = len(self.batches)
            self._read(rows, owners, witness.home[some][owners], witness.start[some][owners], some[owners])

    def _read(self, rows: Ints, owners: Ints, homes: Ints, starts: Ints, anchors: Ints) -> None:
        read = self._context.reader.read(rows, owners, homes, starts, learn=True)
        self.batches.append((read, anchors))
        self._follow_readings(read, anchors)
        if self._context.output.elf.linked:
            inner, outer = self._checker.elements.relocations_inside(read)
            self._follow_readings(inner, anchors[outer])

    def _follow_readings(self, read: Readings, anchors: Ints) -> None:
        context, inputs, witness = self._context, self._inputs, self._witness
        symbols = (self._targets.symbol if context.output.elf.linked else inputs.relocations.symbol)[read.row]
        names, definitions = witness.definitions(symbols)
        leads = np.flatnonzero(~witness.is_decided(names, definitions) & among(read.access, *_LEADING))
        leads = leads[read.complete[leads] & (read.verdict[leads] == 0) & (read.form[leads] != Form.IMPORT)]
        leads = leads[
            (self._targets.kinds(names[leads], definitions[leads]) == Kind.SECTION)
            & ~context.model.wrapped_at_home[symbols[leads]]
        ]
        read, names, definitions, anchors = read[leads], names[leads], definitions[leads], anchors[leads]
        sure = witness.sure[anchors] & ~self._is_weak_lead(read, names, definitions, anchors)
        for _ in range(MOST_HOPS):
            direct = (inputs.symbols.type[definitions] == c.STT_GNU_IFUNC) == (read.form == Form.IFUNC)
            direct |= not context.output.elf.linked
            origins = witness.origin[inputs.symbol_home[definitions]]
            branches = among(read.access, Access.BRANCH, Access.CALL)
            addresses = witness.symbol_values(
                definitions, ((read.whole - read.addend) & context.reader.wrap) + origins, branches
            )
            direct &= (origins != NONE) & (read.form != Form.IMPORT) & (read.verdict == 0)
            self._guesses.append((names[direct & ~sure], definitions[direct & ~sure], addresses[direct & ~sure]))
            self._follow((names[direct & sure], definitions[direct & sure], addresses[direct & sure]))
            onward = ~witness.is_decided(names, witness.definitions(definitions)[1]) & (branches | ~direct)
            if not onward.any() or not context.output.elf.linked:
                return
            followed, read = context.stubs.follow(read[onward])
            names, definitions, sure = (column[onward][followed] for column in (names, definitions, sure))

    def _is_weak_lead(self, read: Readings, names: Ints, definitions: Ints, anchors: Ints) -> Mask:
        """Whether a reference could be right without leading to its target."""
        inputs, model = self._inputs, self._context.model
        targets, sources = inputs.symbol_home[definitions], inputs.source[read.row]
        outside = (names == 0) & (inputs.group[targets] != inputs.group[anchors])
        weak = outside & (self._witness.provisional[anchors] | (self._targets.copy_count[targets] > 1))
        weak |= ~inputs.allocated[sources] & (inputs.allocated[targets] | (model.dropped[targets] != 0))
        # A folded function has the unwind data of another.
        if (in_frame := (sources != anchors) & model.placement.foldable[anchors] & (names == 0)).any():
            weak |= in_frame & self._witness.shared()[anchors]
        # Where stubs cannot be followed, one may pass for a function of which few bytes are fixed.
        weak |= among(read.access, Access.BRANCH, Access.CALL) & (not self._context.relocator.follow_stub)
        holds: Mask = weak | self._targets.unclear[names]
        return holds

    def _follow(self, leads: Leads, *, sure: bool = True) -> None:
        inputs, witness, targets = self._inputs, self._witness, self._targets
        names, definitions, addresses = leads
        definitions = np.where((names > 0) & (witness.chosen[names] >= 0), witness.chosen[names], definitions)
        asked = ~witness.is_decided(names, definitions) & (targets.kinds(names, definitions) == Kind.SECTION)
        if sure and (unclear := asked & targets.unclear[names]).any():
            self._guesses.append((names[unclear], definitions[unclear], addresses[unclear]))
            asked &= ~unclear
        if not asked.any():
            return
        names, definitions, addresses = names[asked], definitions[asked], addresses[asked]
        found, starts = witness.fit(names, definitions, addresses)
        if sure:
            self._rejected.append((names[found < 0], definitions[found < 0], addresses[found < 0]))
        names, starts, found = names[found >= 0], starts[found >= 0], found[found >= 0]
        rows = inputs.symbol_home[found]
        dropped = self._context.model.dropped[rows]
        usable = (dropped == 0) | (dropped == Drop.COMDAT)
        if not sure:
            there = witness.occupants(starts, self._context.fitter.sizes(rows, starts), witness.takes_no_room(rows))
            folds = self._context.model.placement.foldable[rows] & (at(witness.start, there, 0) == starts)
            usable &= witness.placed[rows] | ((there < 0) | folds) & (witness.placed_copy[targets.original[rows]] < 0)
        names, found, rows, starts = names[usable], found[usable], rows[usable], starts[usable]
        new = ~witness.placed[rows]
        # Copies of one section go to one place.
        units, agreed, _ = commonest_by(targets.original[rows[new]], starts[new])
        new[new] = agreed[units.searchsorted(targets.original[rows[new]])] == starts[new]
        placed, first = np.unique(rows[new], return_index=True)
        witness.provisional[
            placed[(targets.candidate_count[names[new][first]] > 1) & (targets.copy_count[placed] == 1)]
        ] = True
        witness.place(placed, starts[new][first], sure)
        chosen = (names > 0) & (witness.chosen[names] < 0) & witness.placed[rows] & (witness.start[rows] == starts)
        witness.chosen[names[chosen]] = found[chosen]

    def _force(self, rejected: list[Leads], share: float) -> None:
        """A section that is nowhere else is where it is said to be, if at most a share of its bytes differ."""
        inputs, witness, fitter = self._inputs, self._witness, self._context.fitter
        names, definitions, addresses = _joined(rejected)
        others, owners = self._targets.candidates(names)
        definitions, addresses = (
            np.append(definitions[names == 0], others),
            np.append(addresses[names == 0], addresses[owners]),
        )
        rows, starts = inputs.symbol_home[definitions], addresses - inputs.symbols.value[definitions]
        usable = at(self._targets.followed & ~self._context.model.placement.fixed.may_shrink, rows)
        usable &= witness.placed_copy[self._targets.original[rows]] < 0
        usable &= ~(self._context.model.marked & self._context.model.gone)[rows]
        best: dict[int, tuple[int, int, int]] = {}
        for row, start in set(zip(rows[usable].tolist(), starts[usable].tolist(), strict=True)):
            different = fitter.differences(row, start)
            if different is not None and 0 < len(different) <= share * inputs.size[row]:
                unit = int(self._targets.original[row])
                best[unit] = min(best.get(unit, (len(different), row, start)), (len(different), row, start))
        _, rows, starts = np.array(list(best.values()), np.int64).reshape(-1, 3).T
        free = (witness.occupants(starts, inputs.size[rows]) < 0) | self._context.model.placement.foldable[rows]
        self.changed[rows[free]] = fitter.verbatim[rows[free]]
        witness.place(rows[free], starts[free], True)
        self._spread()


def _joined(leads: list[Leads]) -> Leads:
    names, definitions, addresses = map(np.concatenate, zip((ints([]),) * 3, *leads, strict=True))
    return names, definitions, addresses
