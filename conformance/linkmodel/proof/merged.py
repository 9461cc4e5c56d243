"""References into mergeable sections, which are right if they find an equal element."""

import operator
from collections.abc import Callable, Iterator

import numpy as np

from conformance import constants as c
from conformance.linkmodel.arrays import NONE, Ints, at, numbered, spans
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.tombstones import is_tombstone
from conformance.linkmodel.proof.verdicts import REFUTED, Verdict


class Elements:
    def __init__(self, context: Context, judge: Callable[[Readings], Ints], *, written: bool) -> None:
        self._context, self._inputs, self._judge, self._written = context, context.inputs, judge, written
        relocated = self._inputs.mergeable & (np.diff(self._inputs.first_relocation) > 0) & (self._inputs.size > 0)
        self._relocated_symbols = at(relocated, self._inputs.symbol_home)
        self._depth = 0

    def landings(self, read: Readings, definitions: Ints) -> tuple[Ints, Ints]:
        """The offset that each reference names in its section, and the address to which it leads."""
        symbols, context = self._inputs.symbols, self._context
        # With a section symbol the addend selects the element; with any other it is added afterwards.
        selecting = np.where(symbols.type[definitions] == c.STT_SECTION, read.addend, 0)
        addresses = read.whole - read.addend + selecting
        if not self._written:
            addresses = (addresses & context.field_reader.wrap) + context.witness.origin[
                self._inputs.symbol_home[definitions]
            ]
        return symbols.value[definitions] + selecting, addresses

    def judge(self, read: Readings, definitions: Ints) -> Ints:
        inputs, model = self._inputs, self._context.model
        targets = inputs.symbol_home[definitions]
        offsets, addresses = self.landings(read, definitions)
        verdicts = np.full(len(read), Verdict.TARGET_NOT_FOUND, np.int8)
        verdicts[~read.complete] = Verdict.HALF_AN_ADDRESS
        known = (offsets >= 0) & (offsets < inputs.size[targets]) & (self._context.witness.origin[targets] != NONE)
        known &= inputs.entry_size[targets] > 0
        asked = np.flatnonzero(known & read.complete)
        first, numbers = numbered(inputs.start[targets[asked]] + offsets[asked], addresses[asked])
        verdicts[asked] = self._compare(*(column[asked[first]] for column in (targets, offsets, addresses)))[numbers]
        # A collected element leaves no trace, and a discarded copy's elements need not be kept.
        removable = (
            (inputs.allocated[targets] & model.collects) | inputs.has_copies[targets] | (model.dropped[targets] != 0)
        )
        dead = np.flatnonzero((verdicts != 0) & removable & ~inputs.allocated[inputs.source[read.row]])
        buried = is_tombstone(self._context, read[dead], definitions[dead], addresses[dead])
        verdicts[dead] = np.where(buried, Verdict.PROVED, Verdict.DISCARDED_TARGET)
        rivalled = self._context.targets.candidate_count[self._context.targets.name[definitions]] > 1
        verdicts[(verdicts >= REFUTED) & rivalled] = Verdict.UNKNOWN_DEFINITION
        return verdicts

    def relocations_inside(self, read: Readings) -> tuple[Readings, Ints]:
        """Those of the elements to which some readings lead, and for each the position of that reading."""
        inputs, context = self._inputs, self._context
        outer = np.flatnonzero(at(self._relocated_symbols, context.targets.symbol[read.row]))
        outer = outer[read.complete[outer] & (read.form[outer] <= Form.LINKED) & (read.verdict[outer] == 0)]
        definitions = context.targets.symbol[read.row[outer]]
        targets, (offsets, addresses) = inputs.symbol_home[definitions], self.landings(read[outer], definitions)
        edges = inputs.elements(targets, np.clip(offsets, 0, inputs.size[targets] - 1))
        rows, owners = spans(*(inputs.relocation_key.searchsorted(inputs.key(targets, edge)) for edge in edges))
        homes, starts = context.fitter.homes(targets, addresses)[owners], (addresses - offsets)[owners]
        there = (homes >= 0) & (
            context.output.positions(homes, starts + inputs.relocations.offset[rows], np.ones_like(rows)) >= 0
        )
        return context.reader.read(rows[there], owners[there], homes[there], starts[there]), outer[owners[there]]

    def _compare(self, targets: Ints, offsets: Ints, addresses: Ints) -> Ints:
        inputs, output = self._inputs, self._context.output
        starts, ends = inputs.elements(targets, offsets)
        # A string may be the tail of another, so what precedes the reference counts only in a constant.
        firsts = np.where(inputs.flags[targets] & c.SHF_STRINGS, offsets, starts)
        sizes, homes = ends - firsts, self._context.fitter.homes(targets, addresses)
        old, new = inputs.start[targets] + firsts, output.positions(homes, addresses - (offsets - firsts), sizes)
        new[homes < 0] = NONE
        equal = np.fromiter(
            map(operator.eq, _slices(inputs.data, old, sizes), _slices(output.data, new, sizes * (new >= 0))),
            bool,
            len(old),
        )
        verdicts = np.where(equal, Verdict.PROVED, Verdict.WRONG_ELEMENT).astype(np.int8)
        low, high = (inputs.relocation_key.searchsorted(inputs.key(targets, edge)) for edge in (firsts, ends))
        relocated = np.flatnonzero((high > low) & (new >= 0))
        if len(relocated):
            sections = addresses - offsets
            verdicts[relocated] = self._with_relocations(
                *(one[relocated] for one in (old, new, sizes, low, high, homes, sections))
            )
        alignment = np.gcd(inputs.alignment[targets], starts)
        astray = ((addresses - (offsets - starts)) % alignment != 0) & inputs.allocated[targets] & (offsets == starts)
        verdicts[(verdicts == 0) & astray & (not self._context.model.script.present)] = Verdict.MISALIGNED_ELEMENT
        return verdicts

    def _with_relocations(
        self, old: Ints, new: Ints, sizes: Ints, low: Ints, high: Ints, homes: Ints, starts: Ints
    ) -> Ints:
        """Such elements are equal only if they are so after relocation."""
        context = self._context
        same = context.model.placement.fixed.same_bytes(old, new, sizes)
        verdicts = np.where(same, Verdict.PROVED, Verdict.WRONG_ELEMENT)
        if self._depth or self._written:
            return np.where(same, Verdict.TARGET_NOT_FOUND, verdicts)
        rows, owners = spans(low, high)
        self._depth += 1
        inner = self._judge(context.reader.read(rows, owners, homes[owners], starts[owners]))
        self._depth -= 1
        verdicts[owners[(inner != 0) & same[owners]]] = Verdict.TARGET_NOT_FOUND
        verdicts[owners[(inner >= REFUTED) & same[owners]]] = Verdict.MERGED_UNEQUAL
        return verdicts


def _slices(data: bytes, starts: Ints, sizes: Ints) -> Iterator[bytes]:
    return map(data.__getitem__, map(slice, starts.tolist(), (starts + sizes).tolist()))
