"""Looks for the sections to which no symbol or reference leads, among the bytes that no other section has."""

from typing import NamedTuple

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access
from conformance.linkmodel.arrays import (
    NONE,
    Index,
    Ints,
    Mask,
    among,
    at,
    first_by,
    ints,
    joined,
    mask_of,
    numbered,
    spans,
    starts_of,
)
from conformance.linkmodel.proof.checker import Checker
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.targets import Kind
from conformance.linkmodel.proof.verdicts import REFUTED, Verdict
from conformance.linkmodel.search import find_all

_MOST_PLACES = 512
_MOST_TRIED = 2_000_000
"""Fields that one round may read."""
_CONVINCING = 24


class Scores(NamedTuple):
    proved: Ints
    refuted: Ints
    doubted: Ints
    """Those that contradict a guess."""
    open: Ints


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
    masks = (verdicts == 0) & telling, verdicts >= REFUTED, verdicts == Verdict.GUESSED, verdicts != 0
    return Scores(*(np.bincount(owners[mask], minlength=len(rows)) for mask in masks))


class Seeker:
    def __init__(self, context: Context, checker: Checker) -> None:
        self._context, self._checker = context, checker
        self._inputs, self._witness, self._output = context.inputs, context.witness, context.output
        self._anchors: dict[int, tuple[int, bytes]] = {}

    def seek(self, rows: Ints, *, guess: bool) -> tuple[Ints, Ints]:
        """Sections and their starts. Each of `rows`, or a copy of it, must be in the output.

        Without `guess`, only those that can be nowhere else.
        """
        foldable = self._context.model.placement.foldable[rows]
        parts = [self._candidates(some, folds) for folds in (False, True) if len(some := rows[foldable == folds])]
        if not parts:
            return rows, rows
        found = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
        units = self._context.targets.original[found.row]
        cost = np.diff(self._inputs.first_relocation)[found.row]
        by_cost = np.argsort(np.bincount(units, cost)[units], kind="stable")
        skipped = mask_of(units[by_cost[np.cumsum(cost[by_cost]) > _MOST_TRIED]], len(self._inputs))
        found = Candidates(*(column[~skipped[units]] for column in found))
        scores = trial(self._context, self._checker, found.row, found.start)
        chosen = self._guessed(found, scores) if guess else self._forced(found, scores)
        return found.row[chosen], found.start[chosen]

    def _forced(self, found: Candidates, scores: Scores) -> Ints:
        """The one place that nothing contradicts. If each is contradicted, the least so shows the fault."""
        size, units = len(self._inputs), self._context.targets.original[found.row]
        ranked = np.lexsort((found.row, -scores.proved, scores.refuted))
        best = first_by(units[ranked], ranked, size)
        best = best[best >= 0]
        possible = np.flatnonzero(scores.refuted == 0)
        places = np.bincount(units[possible[numbered(units[possible], found.start[possible])[0]]], minlength=size)
        exhaustive = ~mask_of(units[~found.all_places], size)
        best = best[exhaustive[units[best]] & (places[units[best]] <= 1)]
        fixed = ints(self._context.model.placement.fixed.of(row).count(0xFF) for row in found.row[best].tolist())
        convincing = (scores.proved[best] > scores.refuted[best]) | (fixed >= _CONVINCING)
        best = best[(scores.refuted[best] == 0) | (convincing & self._context.fitter.verbatim[found.row[best]])]
        # Two sections that both need one place are left to a guess.
        crowded = np.unique(found.start[best], return_inverse=True)[1]
        return best[(np.bincount(crowded)[crowded] == 1) | self._context.model.placement.foldable[found.row[best]]]

    def _guessed(self, found: Candidates, scores: Scores) -> Ints:
        """Look-alikes take their places in input order."""
        fitting = np.flatnonzero(scores.refuted + scores.doubted == 0)
        fitting = fitting[np.lexsort((found.start[fitting], found.row[fitting], -scores.proved[fitting]))]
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

    def _candidates(self, rows: Ints, folds: bool) -> Candidates:
        inputs, witness, fitter = self._inputs, self._witness, self._context.fitter
        starts, ends = self._gaps(rows, folds)
        by_bytes, many = self._by_bytes(rows, starts, ends)
        by_value, probed = self._by_value(rows[many], starts, ends)
        keep = ~mask_of(probed, len(inputs))[by_bytes[0]]
        own, offsets, addresses = (
            np.concatenate((one[keep], other)) for one, other in zip(by_bytes, by_value, strict=True)
        )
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
        if inputs.executable[rows].all():
            searched &= output.flags & c.SHF_EXECINSTR != 0
        sections = np.flatnonzero(searched)
        edges = [output.base[sections], output.base[sections] + output.size[sections]]
        if not whole:
            edges += self._witness.occupied[:2]
        points = np.unique(np.concatenate(edges))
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

    def _by_value(self, rows: Ints, starts: Ints, ends: Ints) -> tuple[tuple[Ints, Ints, Ints], Ints]:
        """Where a field is that holds what one of each section's relocations must give. Also the sections that have one."""
        context, inputs, types = self._context, self._inputs, self._inputs.types
        probes = self._probes(rows)
        found: list[tuple[Ints, Ints, Ints]] = [(probes[:0],) * 3]
        probed = [probes[:0]]
        first, group = numbered(
            inputs.kind[probes], inputs.flags[inputs.source[probes]], self._witness.origin[inputs.source[probes]]
        )
        for number, example in enumerate(probes[first].tolist()):
            source, own = int(inputs.source[example]), probes[group == number]
            size = int(types.size[inputs.kind[example]])
            homes = self._output.sections_at(starts)
            usable = self._suits(np.full(len(homes), source), homes) & (
                context.fitter.homes(np.full(len(homes), source), starts) >= 0
            )
            usable |= (
                at(self._output.loaded, homes)
                & inputs.allocated[source]
                & ~inputs.executable[source]
                & (self._output.flags[homes] & c.SHF_EXECINSTR == 0)
            )
            step = int(np.gcd.reduce([size, *inputs.alignment[inputs.source[own]], *inputs.relocations.offset[own]]))
            low, high = -(-starts[usable] // step), (ends[usable] - size) // step + 1
            if np.maximum(high - low, 0).sum() > _MOST_TRIED:
                continue
            places, owners = spans(low, np.maximum(low, high))
            places *= step
            example_rows, sources = np.full(len(places), example), np.full(len(places), source)
            offsets = context.fitter.moved(sources, places, inputs.relocations.offset[example_rows])
            read = context.reader.read(example_rows, np.arange(len(places)), homes[usable][owners], places - offsets)
            addresses = self._output.symbol_address if not self._output.elf.linked else context.listed.dynamic_address
            values = read.whole + np.where(read.form == Form.IMPORT, at(addresses, read.symbol, 0), 0)
            hits, which = Index(values).join(self._wanted_values(own))
            few = np.bincount(which, minlength=len(own)) < _MOST_PLACES
            hits, which = hits[few[which]], which[few[which]]
            found.append((inputs.source[own[which]], inputs.relocations.offset[own[which]], places[hits]))
            probed.append(inputs.source[own[few & mask_of(which, len(own))]])
        sections, offsets, addresses = map(np.concatenate, zip(*found, strict=True))
        return (sections, offsets, addresses), np.concatenate(probed)

    def _probes(self, rows: Ints) -> Ints:
        """For each section that has one, a plain relocation whose target is placed."""
        context, inputs, types = self._context, self._inputs, self._inputs.types
        relocations, owners = inputs.relocations_in(rows[~context.model.placement.fixed.may_shrink[rows]])
        kinds = inputs.kind[relocations]
        names, definitions = self._witness.definitions(inputs.relocations.symbol[relocations])
        plain = among(types.access[kinds], Access.ADDRESS, Access.CALL) & (
            types.covers[kinds] & 0xFFFFFFFF == 0xFFFFFFFF
        )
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
        return (addresses + inputs.relocations.addend[relocations]) & self._context.reader.wrap
