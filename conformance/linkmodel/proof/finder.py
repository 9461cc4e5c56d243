"""Places sections: from markers and symbols, then along references, then by search. Guesses come last."""

from typing import NamedTuple

import numpy as np

from conformance.arch.relocations import Access, Dynamic
from conformance.base import constants as c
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
    nones,
    numbered,
    ranks,
    signed,
)
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.placement.evidence import Evidence
from conformance.linkmodel.proof.checker import Checker
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.duties import duties
from conformance.linkmodel.proof.frames import Frames
from conformance.linkmodel.proof.readings import Fields, Readings
from conformance.linkmodel.proof.seeker import Seeker, trial
from conformance.linkmodel.proof.stubs import MOST_HOPS
from conformance.linkmodel.proof.unwind_index import UnwindIndex
from conformance.linkmodel.proof.verdict import Verdict
from conformance.linkmodel.stage import Certainty
from conformance.linkmodel.symbols.table import Resolution

_LEADING = (Access.ADDRESS, Access.BRANCH, Access.CALL, Access.TP_OFFSET, Access.DTP_OFFSET)
_MOST_ROUNDS = 12
_MOST_LEADS_TRIED = 3
_BATCH = 60_000
_CHANGED_AT_A_SYMBOL = 0.5
"""The share of its bytes in which a section may differ, and still be taken to be where its symbol is."""
_CHANGED_AT_A_REFERENCE = 0.05
"""The same where only a reference leads, which may be what is wrong."""


class _Leads(NamedTuple):
    """Symbols, and the addresses that something gives them."""

    name: Ints
    """0 for a local."""
    definition: Ints
    address: Ints

    def only(self, which: Mask) -> "_Leads":
        return _Leads._make(column[which] for column in self)

    @classmethod
    def joined(cls, parts: "list[_Leads]") -> "_Leads":
        return cls._make(map(np.concatenate, zip((ints([]),) * len(cls._fields), *parts, strict=True)))


class Batch(NamedTuple):
    read: Readings
    anchors: Ints
    """The section on whose placement each reading rests."""


class Finder:
    def __init__(
        self, context: Context, checker: Checker, frames: Frames, index: UnwindIndex, evidence: Evidence
    ) -> None:
        self._context, self._checker, self._frames, self._evidence = context, checker, frames, evidence
        self._inputs, self._symbols, self._copies = context.inputs, context.symbols, context.copies
        self._placement, self._foldable = context.placement, context.liveness.foldable
        self._index = index
        self._seeker = Seeker(context, checker)
        self._batches: list[Batch] = []
        self._read_in = nones(len(self._inputs))
        """The batch that holds each section's readings."""
        self._guesses: list[_Leads] = []
        self._rejected: list[_Leads] = []
        self._guessing = False

    def find(self) -> None:
        self._evidence.by_markers()
        self._follow_symbols()
        by_symbols, self._rejected = self._rejected, []
        self._spread()
        self._force(by_symbols, _CHANGED_AT_A_SYMBOL)
        if self._evidence.only_objects:
            self._evidence.by_contents(np.ones(len(self._inputs), bool), places=True)
        self._search()
        self._force(self._rejected, _CHANGED_AT_A_REFERENCE)
        self._guessing = True
        self._search()

    def try_other_copies(self, doubted: Ints) -> bool:
        """Lets each of some sections give way to a copy whose relocations fare better. Whether any did."""
        placement, context = self._placement, self._context
        copies, owners = self._copies.of_original.join(self._copies.original[doubted])
        usable = (~placement.found[copies] | (copies == doubted[owners])) & self._inputs.whole[copies]
        copies, owners = copies[usable], owners[usable]
        fits, starts = context.fitter.fit(copies, np.zeros_like(copies), placement.address[doubted[owners]])
        copies, owners, starts = copies[fits], owners[fits], starts[fits]
        scores = trial(context, self._checker, copies, starts)
        ranked = np.lexsort((copies != doubted[owners], scores.open, scores.doubted, scores.refuted))
        best = first_by(owners[ranked], copies[ranked], len(doubted))
        better = (best >= 0) & (best != doubted)
        placement.replace(doubted[better], best[better])
        for self._guessing in (False, True) if better.any() else ():
            self._spread()
        return bool(better.any())

    def batches(self) -> list[Batch]:
        """The readings that still hold."""
        found = self._placement.found
        for number, (read, anchors) in enumerate(self._batches):
            in_frame = anchors != self._inputs.source[read.row]
            holds = found[anchors] & (in_frame | (self._read_in[anchors] == number))
            if not holds.all():
                self._batches[number] = Batch(read[holds], anchors[holds])
        return self._batches

    def _follow_symbols(self) -> None:
        context, listed, request = self._context, self._context.listed, self._context.request
        self._follow(_Leads(np.zeros_like(listed.locals), listed.locals, listed.local_addresses))
        names, addresses = listed.names, listed.addresses
        entry = self._inputs.names.number(request.entry)
        starts_a_program = context.output.elf.linked and not request.shared and not context.doubts.about(Aspect.HEADERS)
        if starts_a_program and entry > 0 and self._symbols.defined[entry]:
            names, addresses = np.append(names, entry), np.append(addresses, signed(context.output.elf.entry))
        leads = _Leads(names, self._symbols.likeliest[names], addresses)
        contested = self._symbols.count[names] > 1
        self._follow(leads.only(~contested))
        self._follow(leads.only(contested))

    def _search(self) -> None:
        context, placement = self._context, self._placement
        for _ in range(_MOST_ROUNDS):
            self._spread()
            wanted = duties(context, context.owed) & placement.lacks_a_copy
            rows = np.flatnonzero(wanted & self._inputs.has_bytes & ~placement.absent)
            bound = self._can_be_forced()
            rows, starts = self._seeker.seek(rows, guess=self._guessing, bound=bound)
            if not len(rows):
                return
            placement.place(rows, starts, np.where(bound[rows], Certainty.CERTAIN, Certainty.POSSIBLE))
        self._spread()

    def _can_be_forced(self) -> Mask:
        """The sections that are surely at the one place that the search leaves for them."""
        context, inputs = self._context, self._inputs
        comparable = ~inputs.executable | inputs.howtos.knows_machine
        forced: Mask = comparable & inputs.all_read & (not self._guessing)
        if context.owed is not context.fates:
            forced &= duties(context, context.fates) & ~context.doubts.sections(Aspect.SURVIVAL)
        return forced & ~context.doubted_sources

    def _spread(self) -> None:
        bases_tried = NONE
        while True:
            if len(unread := np.flatnonzero(self._placement.found & (self._read_in < 0))):
                self._read_sections(unread)
            elif len((records := self._frames.match()).rows) or len((records := self._index.match()).rows):
                self._read(records)
            elif (bases := self._context.reader.bases_known) > bases_tried:
                self._read_in[self._waiting_for_a_base()], bases_tried = NONE, bases
            elif self._guessing and self._guesses:
                leads, self._guesses = _Leads.joined(self._guesses), []
                self._follow(leads, sure=False)
            else:
                return

    def _waiting_for_a_base(self) -> Ints:
        waiting = [anchors[read.verdict == Verdict.UNKNOWN_BASE] for read, anchors in self.batches()]
        return distinct(np.concatenate([ints([]), *waiting]))

    def _read_sections(self, sections: Ints) -> None:
        placement, first = self._placement, self._inputs.first_relocation
        for batch in batches(first[sections + 1] - first[sections], _BATCH):
            rows, owners = self._inputs.relocations_in(sections[batch])
            self._read_in[sections[batch]] = len(self._batches)
            anchors = sections[batch][owners]
            outputs, starts = placement.output_section[anchors], placement.address[anchors]
            self._read(Fields(rows=rows, owners=owners, outputs=outputs, starts=starts, anchors=anchors))

    def _read(self, fields: Fields) -> None:
        read = self._context.reader.read(fields.rows, fields.owners, fields.outputs, fields.starts, learn=True)
        self._batches.append(Batch(read, fields.anchors))
        self._follow_readings(read, fields.anchors)
        if self._context.output.elf.linked:
            inner, outer = self._checker.elements.relocations_inside(read)
            if len(inner):
                self._follow_readings(inner, fields.anchors[outer])

    def _follow_readings(self, read: Readings, anchors: Ints) -> None:
        context, inputs, placement = self._context, self._inputs, self._placement
        linked = context.output.elf.linked
        symbols = (inputs.operand if linked else inputs.relocations.symbol)[read.row]
        names, definitions = placement.definitions(symbols)
        gives_address = among(read.access, *_LEADING) & read.usable & (read.form != Form.IMPORT)
        new = np.flatnonzero(gives_address & ~placement.is_decided(names, definitions))
        in_section = self._symbols.resolutions(names[new], definitions[new]) == Resolution.SECTION
        new = new[in_section & ~inputs.wrapped_at_home[symbols[new]]]
        read, names, definitions, anchors = read[new], names[new], definitions[new], anchors[new]
        sure = placement.located[anchors] & ~self._is_weak_lead(read, names, definitions, anchors)
        for _ in range(MOST_HOPS):
            origins = placement.origin[inputs.symbol_section[definitions]]
            implied = ((read.whole - read.addend) & context.reader.wrap) + origins
            leads = _Leads(
                names, definitions, placement.symbol_values(definitions, implied, read.is_branch, read.may_skip)
            )
            is_ifunc = inputs.symbols.type[definitions] == c.STT_GNU_IFUNC
            direct = (is_ifunc == (read.form == Form.IFUNC)) | (not linked)
            direct &= (origins != NONE) & (read.form != Form.IMPORT) & (read.verdict == 0)
            self._guesses.append(leads.only(direct & ~sure))
            self._follow(leads.only(direct & sure))
            onward = ~placement.is_decided(names, placement.definitions(definitions)[1]) & (read.is_branch | ~direct)
            if not onward.any() or not linked:
                return
            followed, read = context.stubs.follow(read[onward])
            names, definitions, sure = (column[onward][followed] for column in (names, definitions, sure))

    def _is_weak_lead(self, read: Readings, names: Ints, definitions: Ints, anchors: Ints) -> Mask:
        """Whether a reference could be right without leading to its target."""
        context, inputs, placement = self._context, self._inputs, self._placement
        targets, sources = inputs.symbol_section[definitions], inputs.source[read.row]
        # Another copy of the source would name its own object's local.
        leaves_its_group = (names == 0) & (inputs.group[targets] != inputs.group[anchors])
        weak = leaves_its_group & (~placement.certain[anchors] | (self._copies.count[targets] > 1))
        may_be_buried = inputs.allocated[targets] | (context.fates.dropped[targets] != 0)
        weak |= ~inputs.allocated[sources] & may_be_buried
        # A folded function has the unwind data of another.
        if (in_frame := (sources != anchors) & self._foldable[anchors] & (names == 0)).any():
            weak |= in_frame & placement.shared()[anchors]
        # Where stubs cannot be followed, one may pass for a function of which few bytes are fixed.
        weak |= read.is_branch & (not context.relocator.cpu)
        holds: Mask = weak | context.doubted_sources[sources] | context.field_reader.is_ambiguous(read.row)
        return holds

    def _follow(self, leads: _Leads, *, sure: bool = True) -> None:
        context, placement, symbols = self._context, self._placement, self._symbols
        if not len(leads.name):
            return
        chosen = placement.chosen[leads.name]
        leads = leads._replace(definition=np.where((leads.name > 0) & (chosen >= 0), chosen, leads.definition))
        in_section = symbols.resolutions(leads.name, leads.definition) == Resolution.SECTION
        leads = leads.only(in_section & ~placement.is_decided(leads.name, leads.definition))
        # The zeros that stand for a library's variable are no member's.
        maybe_imported = symbols.shared.defines[leads.name] & ~symbols.defined[leads.name]
        if maybe_imported.any():
            leads = leads.only(~maybe_imported | (context.image.load(leads.address).kind != Dynamic.COPY))
        if sure and (doubted := context.doubted_names[leads.name]).any():
            self._guesses.append(leads.only(doubted))
            leads = leads.only(~doubted)
        if not len(leads.name):
            return
        found, starts = placement.fit(*leads)
        if sure:
            self._rejected.append(leads.only(found < 0))
        rows = at(self._inputs.symbol_section, found, NONE)
        usable = (found >= 0) & ~at(context.removed, rows)
        leads, rows, starts = leads._replace(definition=found).only(usable), rows[usable], starts[usable]
        if not sure:
            usable = placement.found[rows] | self._has_room(rows, starts)
            leads, rows, starts = leads.only(usable), rows[usable], starts[usable]
        self._accept(leads, rows, starts, Certainty.CERTAIN if sure else Certainty.POSSIBLE)

    def _has_room(self, rows: Ints, starts: Ints) -> Mask:
        """A guess may not put a section where another is, nor place a second copy."""
        placement = self._placement
        sizes = self._context.fitter.shrinkage.sizes(rows, starts)
        there = placement.occupants(starts, sizes, placement.takes_no_room(rows))
        folds = self._foldable[rows] & (at(placement.address, there, 0) == starts)
        holds: Mask = ((there < 0) | folds) & placement.lacks_a_copy[rows]
        return holds

    def _accept(self, leads: _Leads, rows: Ints, starts: Ints, certainty: Certainty) -> None:
        placement = self._placement
        new = np.flatnonzero(~placement.found[rows])
        # Copies of one section go to one place.
        originals = self._copies.original[rows[new]]
        units, agreed, _ = commonest_by(originals, starts[new])
        new = new[agreed[units.searchsorted(originals)] == starts[new]]
        new = new[np.unique(rows[new], return_index=True)[1]]
        # Of several weak definitions with the same bytes, the one that is placed may be the wrong one.
        has_a_twin = placement.has_a_twin(leads.name[new], leads.definition[new], leads.address[new])
        placement.place(rows[new], starts[new], np.where(has_a_twin, Certainty.POSSIBLE, certainty))
        is_there = placement.found[rows] & (placement.address[rows] == starts)
        chosen = (leads.name > 0) & (placement.chosen[leads.name] < 0) & is_there
        placement.chosen[leads.name[chosen]] = leads.definition[chosen]

    def _force(self, rejected: list[_Leads], share: float) -> None:
        """A section that is nowhere else is where it is said to be, if at most a share of its bytes differ."""
        context, inputs, placement = self._context, self._inputs, self._placement
        leads = _Leads.joined(rejected)
        if not len(leads.name):
            return
        locals_ = leads.only(leads.name == 0)
        others, owners = self._symbols.candidates(leads.name)
        definitions, addresses = (
            np.append(locals_.definition, others),
            np.append(locals_.address, leads.address[owners]),
        )
        rows, starts = inputs.symbol_section[definitions], addresses - inputs.symbols.value[definitions]
        self._force_shrunk(definitions, addresses)
        may_be_there = inputs.whole & ~context.fixed.may_shrink & placement.lacks_a_copy
        usable = at(may_be_there & ~(placement.marked & placement.absent), rows)
        best: dict[int, tuple[int, int, int, int]] = {}
        for row, start in set(zip(rows[usable].tolist(), starts[usable].tolist(), strict=True)):
            different = context.fitter.differences(row, start)
            if different is not None and 0 < len(different) <= share * inputs.size[row]:
                unit, attempt = int(self._copies.original[row]), (len(different), row, start, int(different[0]))
                best[unit] = min(best.get(unit, attempt), attempt)
        _, rows, starts, first_changes = np.array(list(best.values()), np.int64).reshape(-1, 4).T
        free = (placement.occupants(starts, inputs.size[rows]) < 0) | self._foldable[rows]
        placement.first_change[rows[free]] = np.where(context.fixed.verbatim[rows], first_changes, NONE)[free]
        placement.place(rows[free], starts[free], Certainty.CERTAIN)
        self._spread()

    def _force_shrunk(self, definitions: Ints, addresses: Ints) -> None:
        context, inputs, placement = self._context, self._inputs, self._placement
        rows, offsets = inputs.symbol_section[definitions], inputs.symbols.value[definitions]
        lacking = inputs.whole & context.fixed.may_shrink & placement.lacks_a_copy & ~placement.absent
        asked = np.flatnonzero(at(lacking & ~context.removed, rows))
        asked = asked[numbered(rows[asked], offsets[asked], addresses[asked])[0]]
        for one in asked[ranks(rows[asked]) < _MOST_LEADS_TRIED].tolist():
            row = int(rows[one])
            changed = placement.lacks_a_copy[row] and context.fitter.shrunk.fit_changed(
                row, int(offsets[one]), int(addresses[one])
            )
            if changed:
                own, start = ints([row]), ints([changed.start])
                if placement.occupants(start, context.fitter.shrinkage.sizes(own, start))[0] < 0:
                    placement.first_change[row] = changed.first
                    placement.place(own, start, Certainty.CERTAIN)
