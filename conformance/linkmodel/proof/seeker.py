"""Looks for the sections to which no symbol or reference leads, among the bytes that no other section has."""

from typing import NamedTuple

import numpy as np

from conformance.arch.relocations import Access, Origin
from conformance.base import constants as c
from conformance.linkmodel.arrays import (
    NONE,
    Ints,
    Mask,
    among,
    at,
    counts_of,
    find_sorted,
    first_by,
    ints,
    joined,
    mask_of,
    numbered,
    ranks,
    spans,
    starts_of,
)
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.proof.checker import Checker
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.duties import KEPT_BY_NAME
from conformance.linkmodel.proof.look_alikes import LookAlikes
from conformance.linkmodel.proof.verdict import REFUTED, Verdict
from conformance.linkmodel.search import find_all
from conformance.linkmodel.symbols.table import Resolution

_MADE_BY_THE_LINKER = (".eh_frame", ".gnu.hash", ".gnu.version", ".hash", ".dynamic")
_MOST_PLACES = 512
_MOST_TRIED = 2_000_000
"""Fields that one round may read."""
_MOST_SCANNED = 8_000_000
_MOST_GUESSES = 20_000
_CONVINCING = 24


class Scores(NamedTuple):
    proved: Ints
    refuted: Ints
    doubted: Ints
    """Those that contradict a guess."""
    open: Ints
    plausible: Ints
    """Those that lead to the right bytes, of a section that is not placed yet."""


class Candidates(NamedTuple):
    row: Ints
    start: Ints
    all_places: Mask
    """The section is at one of its candidates, if it is anywhere."""


def trial(context: Context, checker: Checker, rows: Ints, starts: Ints) -> Scores:
    """How the relocations of some sections would fare at those addresses."""
    relocations, owners = context.inputs.relocations_in(rows)
    read = context.reader.read(
        relocations, owners, context.fitter.output_sections(rows, starts)[owners], starts[owners]
    )
    telling = context.inputs.access[relocations] > Access.PADDING
    verdicts = checker.judge(read)

    def count(which: Mask) -> Ints:
        return counts_of(owners[which], len(rows))

    return Scores(
        proved=count((verdicts == Verdict.PROVED) & telling),
        refuted=count((verdicts >= REFUTED) | checker.leads_into_another(read, verdicts)),
        doubted=count(verdicts == Verdict.GUESSED),
        open=count(verdicts != Verdict.PROVED),
        plausible=count(verdicts == Verdict.TARGET_NOT_FOUND),
    )


class Seeker:
    def __init__(self, context: Context, checker: Checker) -> None:
        self._context, self._checker = context, checker
        self._foldable, self._original = context.liveness.foldable, context.copies.original
        self._fixed, self._scripted = context.fixed, context.request.scripted
        self._indispensable = context.fates.needed | context.inputs.is_array | (not context.liveness.collects)
        """No linker could think that these may go."""
        self._inputs, self._placement, self._output = context.inputs, context.placement, context.output
        self._anchors: dict[int, tuple[int, bytes]] = {}

    def seek(self, rows: Ints, *, guess: bool, bound: Mask) -> tuple[Ints, Ints]:
        """Sections and their starts. Each of `rows`, or a copy of it, must be in the output.

        Without `guess`, only those that can be nowhere else. Those that are `bound` are surely there, unchanged.
        """
        foldable = self._foldable[rows]
        parts = [
            self._candidates(some, folds=folds, guess=guess)
            for folds in (False, True)
            if len(some := rows[foldable == folds])
        ]
        if not parts:
            return rows, rows
        found = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
        units = self._original[found.row]
        cost = np.diff(self._inputs.first_relocation)[found.row]
        by_cost = np.argsort(np.bincount(units, cost)[units], kind="stable")
        skipped = mask_of(units[by_cost[np.cumsum(cost[by_cost]) > _MOST_TRIED]], len(self._inputs))
        found = Candidates._make(column[~skipped[units]] for column in found)
        scores = trial(self._context, self._checker, found.row, found.start)
        chosen = self._guessed(found, scores) if guess else self._forced(found, scores)
        if guess or len(chosen):
            return found.row[chosen], found.start[chosen]
        return self._among_look_alikes(Candidates._make(column[scores.refuted == 0] for column in found), bound)

    def _among_look_alikes(self, found: Candidates, bound: Mask) -> tuple[Ints, Ints]:
        """Notes those that have just enough places. Where there are too few, one goes to a place that shows why."""
        units = self._original[found.row]
        alike = LookAlikes(units, found.start, (bound & ~self._foldable)[found.row] & found.all_places)
        self._placement.look_alike = first_by(units, alike.family, len(self._inputs))[self._original]
        rows = found.row[(alike.crowded != NONE) & (ranks(alike.crowded) == 0)]
        if not len(rows):
            return rows, rows
        others = self._candidates(rows, folds=False, guess=False, by_value=False)
        others = Candidates._make(column[~np.isin(others.start, found.start)] for column in others)
        chosen = self._forced(others, trial(self._context, self._checker, others.row, others.start))
        return others.row[chosen], others.start[chosen]

    def _forced(self, found: Candidates, scores: Scores) -> Ints:
        """The one place that nothing contradicts. If each is contradicted, the least so shows the fault."""
        size, units = len(self._inputs), self._original[found.row]
        ranked = np.lexsort((found.start, found.row, -scores.proved, scores.refuted))
        best = first_by(units[ranked], ranked, size)
        # Where several are contradicted as little, any of them may be the true one.
        leader = best[units]
        as_good = (scores.refuted == scores.refuted[leader]) & (scores.proved == scores.proved[leader])
        best = best[best >= 0]
        possible = np.flatnonzero((scores.refuted == 0) | as_good)
        places = np.bincount(units[possible[numbered(units[possible], found.start[possible])[0]]], minlength=size)
        exhaustive = ~mask_of(units[~found.all_places], size)
        # Debug data is never folded and keeps its order. If every place contradicts it, the first shows the fault.
        in_order = (scores.refuted[best] > 0) & ~self._inputs.allocated[found.row[best]]
        best = best[exhaustive[units[best]] & ((places[units[best]] <= 1) | in_order)]
        fixed = ints(self._fixed.of(row).count(0xFF) for row in found.row[best].tolist())
        convincing = (scores.proved[best] > scores.refuted[best]) | (fixed >= _CONVINCING)
        convincing |= self._indispensable[found.row[best]]
        best = best[(scores.refuted[best] == 0) | convincing]
        # Of sections that want one place, the least contradicted gets it, and the others are sought again.
        best = best[np.lexsort((-scores.proved[best], scores.refuted[best]))]
        values: Ints = best[(ranks(found.start[best]) == 0) | self._foldable[found.row[best]]]
        return values

    def _guessed(self, found: Candidates, scores: Scores) -> Ints:
        """Look-alikes take their places in input order."""
        fitting = np.flatnonzero(scores.refuted + scores.doubted == 0)
        fitting = fitting[
            np.lexsort((found.start[fitting], found.row[fitting], -(scores.proved + scores.plausible)[fitting]))
        ]
        units, foldable = self._original[found.row], self._foldable[found.row]
        done: set[int] = set()
        taken: set[int] = set()
        chosen = []
        for may_share in (False, True):
            for one, unit, start in zip(
                fitting.tolist(), units[fitting].tolist(), found.start[fitting].tolist(), strict=True
            ):
                if unit not in done and (start not in taken or (may_share and foldable[one])):
                    done.add(unit)
                    taken.add(start)
                    chosen.append(one)
        return ints(chosen)

    def _candidates(self, rows: Ints, *, folds: bool, guess: bool, by_value: bool = True) -> Candidates:
        inputs, placement, fitter = self._inputs, self._placement, self._context.fitter
        starts, ends = self._gaps(rows, folds)
        by_bytes, many = self._by_bytes(rows, starts, ends)
        at_values, probed = self._by_value(rows[many & by_value], starts, ends, guess)
        lost = rows[many & ~mask_of(probed, len(inputs))[rows]]
        anywhere, scanned = self._anywhere(lost, starts, ends)
        probed = np.append(probed, scanned)
        keep = ~mask_of(probed, len(inputs))[by_bytes[0]]
        guessed = self._at_gaps(lost[~np.isin(lost, scanned) & guess])
        sources = [[column[keep] for column in by_bytes], at_values, anywhere, guessed]
        own, offsets, addresses = map(np.concatenate, zip(*sources, strict=True))
        fits, where = fitter.fit(own, offsets, addresses)
        own, where = own[fits], where[fits]
        first = numbered(own, where)[0]
        own, where = own[first], where[first]
        outputs = fitter.output_sections(own, where)
        suits = self._suits(own, outputs)
        if not self._scripted:
            suits &= (where % inputs.alignment[own] == 0) | folds
        there = placement.occupants(where, fitter.shrinkage.sizes(own, where))
        suits &= (there < 0) | (folds & (at(placement.address, there, 0) == where))
        unsure = mask_of(rows[many], len(inputs)) & ~mask_of(probed, len(inputs))
        unsure = mask_of(self._original[unsure], len(inputs))[self._original[own]]
        return Candidates(own[suits], where[suits], ~unsure[suits])

    def _suits(self, rows: Ints, outputs: Ints) -> Mask:
        inputs, output = self._inputs, self._output
        needed = inputs.flags[rows] & (c.SHF_EXECINSTR | c.SHF_TLS)
        in_its_section = self._placement.origin[rows] == output.shift[outputs]
        suits: Mask = output.flags[outputs] & needed == needed
        suits &= inputs.allocated[rows] | in_its_section | (not output.elf.linked)
        if not self._scripted:
            must_be_writable = (inputs.flags[rows] & c.SHF_WRITE != 0) & inputs.allocated[rows]
            suits &= ~must_be_writable | (output.flags[outputs] & c.SHF_WRITE != 0)
            suits &= ~inputs.is_array[rows] | (output.type[outputs] == inputs.type[rows])
            for name in KEPT_BY_NAME:
                own = [one.index for one in output.sections if one.name == name]
                suits &= (inputs.name[rows] != inputs.section_names.number(name)) | np.isin(outputs, own) | (not own)
            is_list = np.isin(outputs, [one.index for one in output.sections if one.name in (".ctors", ".dtors")])
            suits &= ~inputs.is_constructor_list[rows] | is_list | output.is_in_array(output.base[outputs])
        return suits

    def _gaps(self, rows: Ints, whole: bool) -> tuple[Ints, Ints]:
        """The address ranges to search, each within one output section."""
        output, inputs = self._output, self._inputs
        searched = output.may_hold_inputs & [not one.name.startswith(_MADE_BY_THE_LINKER) for one in output.sections]
        if output.elf.linked:
            holds_unloaded = np.isin(output.shift, self._placement.origin[rows[~inputs.allocated[rows]]])
            searched &= (output.loaded & inputs.allocated[rows].any()) | holds_unloaded
        if inputs.executable[rows].all():
            searched &= output.flags & c.SHF_EXECINSTR != 0
        return self._placement.gaps(np.flatnonzero(searched), self._placement.found & (not whole))

    def _by_bytes(self, rows: Ints, starts: Ints, ends: Ints) -> tuple[tuple[Ints, Ints, Ints], Mask]:
        """Where a run of each section's fixed bytes is. Also which sections have none, or too common a one."""
        output, fixed = self._output, self._fixed
        for row in rows.tolist():
            if row not in self._anchors:
                self._anchors[row] = fixed.anchor(row)
        anchors = [self._anchors[row] for row in rows.tolist()]
        data = joined(output.data, output.positions(output.sections_at(starts), starts, ends - starts), ends - starts)
        hits = find_all(data, (text for _, text in anchors if text), _MOST_PLACES)
        found = [hits.get(text, []) for _, text in anchors]
        counts, positions = ints(map(len, found)), ints(position for own in found for position in own)
        gap = (joints := starts_of(ends - starts)).searchsorted(positions, "right") - 1
        offsets = np.repeat(ints(offset for offset, _ in anchors), counts)
        many = (counts == _MOST_PLACES) | ints(not text for _, text in anchors).astype(bool)
        return (np.repeat(rows, counts), offsets, starts[gap] + positions - joints[gap]), many

    def _by_value(self, rows: Ints, starts: Ints, ends: Ints, guess: bool) -> tuple[tuple[Ints, Ints, Ints], Ints]:
        """Where a field holds what one of each section's relocations must give. Also for which those are all."""
        inputs = self._inputs
        probes = self._probes(rows)
        sources, nothing = inputs.source[probes], probes[:0]
        found, probed = [(nothing, nothing, nothing)], [nothing]
        kinds = (column[sources] for column in (inputs.flags & ~c.SHF_GROUP, inputs.type, self._placement.origin))
        first, group = numbered(inputs.howto[probes], inputs.is_constructor_list[sources], *kinds)
        for number in range(len(first)):
            own = probes[group == number]
            wanted = self._wanted_values(own)
            places, values = self._fields(own, wanted, starts, ends)
            order = np.argsort(values, kind="stable")
            low, high = (values[order].searchsorted(wanted, side) for side in ("left", "right"))
            few = high - low < _MOST_PLACES
            # Where very many sections are alike, the nth is tried at the nth place.
            nth = low + ranks(numbered(wanted)[1])
            tries_nth = guess & (nth < high)
            hits, which = spans(np.where(few, low, nth), np.where(few, high, nth + tries_nth))
            found.append((inputs.source[own[which]], inputs.relocations.offset[own[which]], places[order[hits]]))
            probed.append(inputs.source[own[few & (high > low)]])
        sections, offsets, addresses = map(np.concatenate, zip(*found, strict=True))
        offsets = self._context.fitter.field_offsets(sections, addresses, offsets)
        return (sections, offsets, addresses), np.concatenate(probed)

    def _fields(self, alike: Ints, wanted: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The places that may have one of the wanted values, and what each would mean under such a relocation."""
        context, inputs, output, example = self._context, self._inputs, self._output, alike[0]
        kind, size = inputs.howto[example], inputs.howtos.size[inputs.howto[example]]
        sources = np.full(len(starts), inputs.source[example])
        outputs = context.fitter.output_sections(sources, starts)
        usable = (outputs >= 0) & self._suits(sources, outputs)
        step = np.gcd.reduce([size, *inputs.alignment[inputs.source[alike]], *inputs.relocations.offset[alike]])
        low, high = -(-starts[usable] // step), (ends[usable] - size) // step + 1
        places, owners = spans(low, np.maximum(low, high) if (high - low).sum() < _MOST_SCANNED else low)
        places, outputs = places * step, outputs[usable][owners]
        if output.elf.linked:
            plain = inputs.howtos.listed[kind]
            stored = inputs.howtos.decode_as(plain, output.words[output.start[outputs] + places - output.base[outputs]])
            stored = stored + (places if plain.origin is Origin.PLACE else 0) & context.reader.wrap
            likely = (find_sorted(np.sort(wanted), stored) >= 0) | (find_sorted(context.image.address, places) >= 0)
            places, outputs = places[likely], outputs[likely]
        rows = np.full(len(places), example)
        offsets = context.fitter.field_offsets(inputs.source[rows], places, inputs.relocations.offset[rows])
        read = context.reader.read(rows, np.arange(len(places)), outputs, places - offsets)
        addresses = context.listed.dynamic_address if output.elf.linked else output.symbol_address
        return places, read.whole + np.where(read.form == Form.IMPORT, at(addresses, read.symbol, 0), 0)

    def _anywhere(self, rows: Ints, starts: Ints, ends: Ints) -> tuple[tuple[Ints, Ints, Ints], Ints]:
        """Every free place, for the sections that have few enough. Also which those are."""
        inputs, fitter = self._inputs, self._context.fitter
        rows = rows[: _MOST_GUESSES // max(len(starts), 1)]
        own, gap = np.repeat(rows, len(starts)), np.tile(np.arange(len(starts)), len(rows))
        outputs = fitter.output_sections(own, starts[gap])
        usable = (outputs >= 0) & self._suits(own, outputs)
        own, gap = own[usable], gap[usable]
        # Code that may shrink is no shorter than a quarter.
        least = np.where(self._fixed.may_shrink[own], inputs.size[own] // 4, inputs.size[own])
        step = np.where(self._scripted, 1, inputs.alignment[own])
        low = -(-starts[gap] // step)
        high = np.maximum((ends[gap] - least) // step + 1, low)
        counts = np.bincount(own, high - low, len(inputs))[rows]
        few = rows[(counts <= _MOST_PLACES) & (np.cumsum(np.minimum(counts, _MOST_PLACES)) <= _MOST_GUESSES)]
        places, owners = spans(low, np.where(np.isin(own, few), high, low))
        return (own[owners], np.zeros_like(places), places * step[owners]), few

    def _at_gaps(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """A section that shows nothing of itself most likely follows another."""
        starts, ends = self._gaps(rows, False)
        by_size = np.argsort(starts - ends)
        counts = (starts - ends)[by_size].searchsorted(-self._inputs.size[rows] // 4, "right")
        counts[np.cumsum(counts) > _MOST_GUESSES] = 0
        gaps, owners = spans(np.zeros_like(counts), counts)
        own, first = rows[owners], starts[by_size][gaps]
        return own, np.zeros_like(own), first + -first % self._inputs.alignment[own]

    def _probes(self, rows: Ints) -> Ints:
        """For each section that has one, a plain relocation whose target is placed."""
        context, inputs, howtos = self._context, self._inputs, self._inputs.howtos
        relocations, owners = inputs.relocations_in(rows[~self._fixed.may_shrink[rows]])
        howto = inputs.howto[relocations]
        names, definitions = self._placement.definitions(inputs.relocations.symbol[relocations])
        is_word = (howtos.covers[howto] & 0xFFFFFFFF == 0xFFFFFFFF) & (howtos.size[howto] >= 4)
        plain = is_word & among(howtos.access[howto], Access.ADDRESS, Access.CALL)
        plain &= among(howtos.origin[howto], Origin.ZERO, Origin.PLACE)
        plain &= (howtos.bias[howto] == 0) & ~howtos.has_reading[howto]
        plain &= context.symbols.resolutions(names, definitions) == Resolution.SECTION
        plain &= self._placement.is_decided(names, definitions)
        plain &= at(inputs.symbols.type, definitions, 0) != c.STT_GNU_IFUNC
        target = at(inputs.symbol_section, definitions, NONE)
        # A reference from debug data to a copy may have become a tombstone.
        from_debug_data = ~inputs.allocated[inputs.source[relocations]] & at(inputs.allocated, target)
        plain &= ~(from_debug_data & self._may_be_buried(target))
        best = first_by(owners[plain], relocations[plain], len(rows))
        return best[best >= 0]

    def _may_be_buried(self, rows: Ints) -> Mask:
        return at((self._context.copies.count > 1) | self._foldable, rows, True)

    def _wanted_values(self, relocations: Ints) -> Ints:
        inputs, placement = self._inputs, self._placement
        definitions = placement.definitions(inputs.relocations.symbol[relocations])[1]
        addresses = placement.addresses(definitions) - placement.origin[inputs.symbol_section[definitions]]
        found: Ints = (addresses + inputs.relocations.addend[relocations]) & self._context.reader.wrap
        return found
