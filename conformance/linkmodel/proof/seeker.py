"""Looks for the sections to which no symbol or reference leads, among the bytes that no other section has."""

from typing import NamedTuple

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access, Origin
from conformance.linkmodel.arrays import (
    NONE,
    Ints,
    Mask,
    among,
    at,
    distinct,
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
from conformance.linkmodel.proof.checker import Checker
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.targets import Kind
from conformance.linkmodel.proof.verdicts import REFUTED, Verdict
from conformance.linkmodel.search import find_all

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
    read = context.reader.read(relocations, owners, context.fitter.homes(rows, starts)[owners], starts[owners])
    telling = context.targets.access[relocations] > Access.PADDING
    verdicts = checker.judge(read)
    masks = [(verdicts == 0) & telling, verdicts >= REFUTED, verdicts == Verdict.GUESSED, verdicts != 0]
    masks.append(verdicts == Verdict.TARGET_NOT_FOUND)
    return Scores(*(np.bincount(owners[mask], minlength=len(rows)) for mask in masks))


class Seeker:
    def __init__(self, context: Context, checker: Checker, reached: Mask) -> None:
        self._context, self._checker = context, checker
        self._indispensable = reached | context.inputs.is_array | (not context.model.collects)
        """No linker could think that these may go."""
        self._inputs, self._witness, self._output = context.inputs, context.witness, context.output
        self._anchors: dict[int, tuple[int, bytes]] = {}

    def seek(self, rows: Ints, *, guess: bool) -> tuple[Ints, Ints]:
        """Sections and their starts. Each of `rows`, or a copy of it, must be in the output.

        Without `guess`, only those that can be nowhere else.
        """
        foldable = self._context.model.placement.foldable[rows]
        parts = [
            self._candidates(some, folds, guess) for folds in (False, True) if len(some := rows[foldable == folds])
        ]
        if not parts:
            return rows, rows
        found = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
        units = self._context.targets.original[found.row]
        cost = np.diff(self._inputs.first_relocation)[found.row]
        by_cost = np.argsort(np.bincount(units, cost)[units], kind="stable")
        skipped = mask_of(units[by_cost[np.cumsum(cost[by_cost]) > _MOST_TRIED]], len(self._inputs))
        found = Candidates._make(column[~skipped[units]] for column in found)
        scores = trial(self._context, self._checker, found.row, found.start)
        chosen = self._guessed(found, scores) if guess else self._forced(found, scores)
        return found.row[chosen], found.start[chosen]

    def _forced(self, found: Candidates, scores: Scores) -> Ints:
        """The one place that nothing contradicts. If each is contradicted, the least so shows the fault."""
        size, units = len(self._inputs), self._context.targets.original[found.row]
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
        fixed = ints(self._context.model.placement.fixed.of(row).count(0xFF) for row in found.row[best].tolist())
        convincing = (scores.proved[best] > scores.refuted[best]) | (fixed >= _CONVINCING)
        convincing |= self._indispensable[found.row[best]]
        best = best[(scores.refuted[best] == 0) | convincing]
        # Of sections that want one place, the least contradicted gets it, and the others are sought again.
        best = best[np.lexsort((-scores.proved[best], scores.refuted[best]))]
        values: Ints = best[(ranks(found.start[best]) == 0) | self._context.model.placement.foldable[found.row[best]]]
        return values

    def _guessed(self, found: Candidates, scores: Scores) -> Ints:
        """Look-alikes take their places in input order."""
        fitting = np.flatnonzero(scores.refuted + scores.doubted == 0)
        fitting = fitting[
            np.lexsort((found.start[fitting], found.row[fitting], -(scores.proved + scores.plausible)[fitting]))
        ]
        units, foldable = self._context.targets.original[found.row], self._context.model.placement.foldable[found.row]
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

    def _candidates(self, rows: Ints, folds: bool, guess: bool) -> Candidates:
        inputs, witness, fitter = self._inputs, self._witness, self._context.fitter
        starts, ends = self._gaps(rows, folds)
        by_bytes, many = self._by_bytes(rows, starts, ends)
        by_value, probed = self._by_value(rows[many], starts, ends, guess)
        lost = rows[many & ~mask_of(probed, len(inputs))[rows]]
        anywhere, scanned = self._anywhere(lost, starts, ends)
        probed = np.append(probed, scanned)
        keep = ~mask_of(probed, len(inputs))[by_bytes[0]]
        guessed = self._at_gaps(lost[~np.isin(lost, scanned) & guess])
        sources = [[column[keep] for column in by_bytes], by_value, anywhere, guessed]
        own, offsets, addresses = map(np.concatenate, zip(*sources, strict=True))
        fits, where = fitter.fit(own, offsets, addresses)
        own, where = own[fits], where[fits]
        first = numbered(own, where)[0]
        own, where = own[first], where[first]
        homes = fitter.homes(own, where)
        suits = self._suits(own, homes)
        if not self._context.model.script.present:
            suits &= (where % inputs.alignment[own] == 0) | folds
        there = witness.occupants(where, fitter.sizes(own, where))
        suits &= (there < 0) | (folds & (at(witness.start, there, 0) == where))
        unsure = mask_of(rows[many], len(inputs)) & ~mask_of(probed, len(inputs))
        unsure = mask_of(self._context.targets.original[unsure], len(inputs))[self._context.targets.original[own]]
        return Candidates(own[suits], where[suits], ~unsure[suits])

    def _suits(self, rows: Ints, homes: Ints) -> Mask:
        inputs, output = self._inputs, self._output
        needed = inputs.flags[rows] & (c.SHF_EXECINSTR | c.SHF_TLS)
        suits = (output.flags[homes] & needed == needed) & (
            inputs.allocated[rows] | (self._witness.origin[rows] == output.base[homes]) | (not output.elf.linked)
        )
        if not self._context.model.script.present:
            suits &= ~inputs.has(c.SHF_WRITE)[rows] | (output.flags[homes] & c.SHF_WRITE != 0) | ~inputs.allocated[rows]
            suits &= ~inputs.is_array[rows] | (output.type[homes] == inputs.type[rows])
            lists = np.isin(homes, [one.index for one in output.sections if one.name in (".ctors", ".dtors")])
            suits &= (
                ~self._context.targets.is_constructor_list[rows]
                | lists
                | self._context.fitter.is_in_array(output.base[homes])
            )
        return np.asarray(suits, bool)

    def _gaps(self, rows: Ints, whole: bool) -> tuple[Ints, Ints]:
        """The address ranges to search, each within one output section."""
        output, inputs = self._output, self._inputs
        searched = self._context.model.placement.holds_inputs & output.has_bytes & (output.size > 0)
        if output.elf.linked:
            searched &= (output.loaded & inputs.allocated[rows].any()) | np.isin(
                output.base, self._witness.origin[rows[~inputs.allocated[rows]]]
            )
        searched &= [not section.name.startswith(_MADE_BY_THE_LINKER) for section in output.sections]
        if inputs.executable[rows].all():
            searched &= output.flags & c.SHF_EXECINSTR != 0
        sections = np.flatnonzero(searched)
        edges = [output.base[sections], output.base[sections] + output.size[sections]]
        if not whole:
            edges += self._witness.occupied[:2]
        points = distinct(np.concatenate(edges))
        starts, ends = points[:-1], points[1:]
        homes = output.sections_at(starts)
        free = at(searched, homes) & (ends <= (output.base + output.size)[homes])
        if not whole:
            free &= self._witness.occupants(starts, 1) < 0
        return starts[free], ends[free]

    def _by_bytes(self, rows: Ints, starts: Ints, ends: Ints) -> tuple[tuple[Ints, Ints, Ints], Mask]:
        """Where a run of each section's fixed bytes is. Also which sections have none, or too common a one."""
        output, fixed = self._output, self._context.model.placement.fixed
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
        kinds = (column[sources] for column in (inputs.flags & ~c.SHF_GROUP, inputs.type, self._witness.origin))
        first, group = numbered(inputs.kind[probes], self._context.targets.is_constructor_list[sources], *kinds)
        for number in range(len(first)):
            own = probes[group == number]
            wanted = self._wanted_values(own)
            places, values = self._fields(own, wanted, starts, ends)
            order = np.argsort(values, kind="stable")
            low, high = (values[order].searchsorted(wanted, side) for side in ("left", "right"))
            few = high - low < _MOST_PLACES
            # Where very many sections are alike, the nth is tried at the nth place.
            nth = low + ranks(numbered(wanted)[1])
            hits, which = spans(np.where(few, low, nth), np.where(few, high, nth + (guess & (nth < high))))
            found.append((inputs.source[own[which]], inputs.relocations.offset[own[which]], places[order[hits]]))
            probed.append(inputs.source[own[few & (high > low)]])
        sections, offsets, addresses = map(np.concatenate, zip(*found, strict=True))
        return (sections, self._context.fitter.field_offsets(sections, addresses, offsets), addresses), np.concatenate(
            probed
        )

    def _fields(self, alike: Ints, wanted: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The places that may have one of the wanted values, and what each would mean under such a relocation."""
        context, inputs, output, example = self._context, self._inputs, self._output, alike[0]
        kind, size = inputs.kind[example], inputs.types.size[inputs.kind[example]]
        sources = np.full(len(starts), inputs.source[example])
        homes = context.fitter.homes(sources, starts)
        usable = (homes >= 0) & self._suits(sources, homes)
        step = np.gcd.reduce([size, *inputs.alignment[inputs.source[alike]], *inputs.relocations.offset[alike]])
        low, high = -(-starts[usable] // step), (ends[usable] - size) // step + 1
        places, owners = spans(low, np.maximum(low, high) if (high - low).sum() < _MOST_SCANNED else low)
        places, homes = places * step, homes[usable][owners]
        if output.elf.linked:
            plain = inputs.types.listed[kind]
            stored = inputs.types.decode_as(plain, output.words[output.start[homes] + places - output.base[homes]])
            stored = stored + (places if plain.origin is Origin.PLACE else 0) & context.reader.wrap
            likely = (find_sorted(np.sort(wanted), stored) >= 0) | (find_sorted(context.image.address, places) >= 0)
            places, homes = places[likely], homes[likely]
        rows = np.full(len(places), example)
        offsets = context.fitter.field_offsets(inputs.source[rows], places, inputs.relocations.offset[rows])
        read = context.reader.read(rows, np.arange(len(places)), homes, places - offsets)
        addresses = context.listed.dynamic_address if output.elf.linked else output.symbol_address
        return places, read.whole + np.where(read.form == Form.IMPORT, at(addresses, read.symbol, 0), 0)

    def _anywhere(self, rows: Ints, starts: Ints, ends: Ints) -> tuple[tuple[Ints, Ints, Ints], Ints]:
        """Every free place, for the sections that have few enough. Also which those are."""
        inputs, fitter = self._inputs, self._context.fitter
        rows = rows[: _MOST_GUESSES // max(len(starts), 1)]
        own, gap = np.repeat(rows, len(starts)), np.tile(np.arange(len(starts)), len(rows))
        homes = fitter.homes(own, starts[gap])
        usable = (homes >= 0) & self._suits(own, homes)
        own, gap = own[usable], gap[usable]
        # Code that may shrink is no shorter than a quarter.
        least = np.where(self._context.model.placement.fixed.may_shrink[own], inputs.size[own] // 4, inputs.size[own])
        step = np.where(self._context.model.script.present, 1, inputs.alignment[own])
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
        context, inputs, types = self._context, self._inputs, self._inputs.types
        relocations, owners = inputs.relocations_in(rows[~context.model.placement.fixed.may_shrink[rows]])
        kinds = inputs.kind[relocations]
        names, definitions = self._witness.definitions(inputs.relocations.symbol[relocations])
        plain = among(types.access[kinds], Access.ADDRESS, Access.CALL) & (
            types.covers[kinds] & 0xFFFFFFFF == 0xFFFFFFFF
        )
        plain &= among(types.origin[kinds], Origin.ZERO, Origin.PLACE)
        plain &= (context.targets.kinds(names, definitions) == Kind.SECTION) & self._witness.is_decided(
            names, definitions
        )
        plain &= (at(inputs.symbols.type, definitions, 0) != c.STT_GNU_IFUNC) & (types.size[kinds] >= 4)
        target = at(inputs.symbol_home, definitions, NONE)
        # A reference from debug data to a copy may have become a tombstone.
        plain &= (
            inputs.allocated[inputs.source[relocations]] | ~at(inputs.allocated, target) | ~self._may_be_buried(target)
        )
        best = first_by(owners[plain], relocations[plain], len(rows))
        return best[best >= 0]

    def _may_be_buried(self, rows: Ints) -> Mask:
        return at((self._context.targets.copy_count > 1) | self._context.model.placement.foldable, rows, True)

    def _wanted_values(self, relocations: Ints) -> Ints:
        inputs, witness = self._inputs, self._witness
        definitions = witness.definitions(inputs.relocations.symbol[relocations])[1]
        addresses = witness.addresses(definitions) - witness.origin[inputs.symbol_home[definitions]]
        found: Ints = (addresses + inputs.relocations.addend[relocations]) & self._context.reader.wrap
        return found
