"""References into mergeable sections, which are right if they find an equal element."""

import functools
import operator
from collections.abc import Callable, Iterator

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, distinct, find_sorted, numbered, spans
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.tombstones import is_tombstone
from conformance.linkmodel.proof.verdict import REFUTED, Verdict


class Elements:
    def __init__(self, context: Context, judge: Callable[[Readings], Ints], *, written: bool) -> None:
        self._context, self._inputs, self._judge, self._written = context, context.inputs, judge, written
        relocated = self._inputs.mergeable & (np.diff(self._inputs.first_relocation) > 0) & (self._inputs.size > 0)
        self._relocated_symbols = at(relocated, self._inputs.symbol_section)
        self._depth = 0

    def landings(self, read: Readings, definitions: Ints) -> tuple[Ints, Ints]:
        """The offset that each reference names in its section, and the address to which it leads."""
        symbols, context = self._inputs.symbols, self._context
        # With a section symbol the addend selects the element; with any other it is added afterwards.
        selecting = np.where(symbols.type[definitions] == c.STT_SECTION, read.addend, 0)
        addresses = read.whole - read.addend + selecting
        if not self._written:
            origins = context.placement.origin[self._inputs.symbol_section[definitions]]
            addresses = (addresses & context.field_reader.wrap) + origins
        return symbols.value[definitions] + selecting, addresses

    def judge(self, read: Readings, definitions: Ints) -> Ints:
        inputs, context = self._inputs, self._context
        targets = inputs.symbol_section[definitions]
        offsets, addresses = self.landings(read, definitions)
        verdicts = np.full(len(read), Verdict.TARGET_NOT_FOUND, np.int8)
        verdicts[~read.complete] = Verdict.HALF_AN_ADDRESS
        known = (offsets >= 0) & (offsets < inputs.size[targets]) & (self._context.placement.origin[targets] != NONE)
        known &= inputs.entry_size[targets] > 0
        asked = np.flatnonzero(known & read.complete)
        first, numbers = numbered(inputs.start[targets[asked]] + offsets[asked], addresses[asked])
        verdicts[asked] = self._compare(*(column[asked[first]] for column in (targets, offsets, addresses)))[numbers]
        # A collected element leaves no trace, and a discarded copy's elements need not be kept.
        collectable = inputs.allocated[targets] & context.liveness.collects
        removable = collectable | context.copies.has_copies[targets] | context.removed[targets]
        dead = np.flatnonzero((verdicts != 0) & removable & ~inputs.allocated[inputs.source[read.row]])
        dead = dead[~self._is_used(targets[dead], offsets[dead])]
        buried = is_tombstone(self._context, read[dead], definitions[dead], addresses[dead])
        verdicts[dead] = np.where(buried, Verdict.PROVED, Verdict.DISCARDED_TARGET)
        rivalled = self._context.symbols.count[inputs.key[definitions]] > 1
        verdicts[(verdicts >= REFUTED) & rivalled] = Verdict.UNKNOWN_DEFINITION
        return verdicts

    def _is_used(self, targets: Ints, offsets: Ints) -> Mask:
        """Whether a loaded section that must stay refers to the element that holds each offset."""
        if not len(targets):
            return np.zeros(0, bool)
        used: Mask = find_sorted(self._used_elements, self._elements_at(targets, offsets)) != NONE
        return used

    @functools.cached_property
    def _used_elements(self) -> Ints:
        inputs, context = self._inputs, self._context
        sources = context.fates.needed & inputs.allocated & ~context.copies.has_copies & ~context.doubted_sources
        rows = np.flatnonzero(sources[inputs.source] & at(inputs.symbols.local, inputs.operand))
        targets = inputs.symbol_section[inputs.operand[rows]]
        in_element = at(inputs.mergeable & (inputs.size > 0) & ~context.copies.has_copies & ~context.removed, targets)
        rows, targets = rows[in_element], targets[in_element]
        symbols = inputs.operand[rows]
        selecting = np.where(inputs.symbols.type[symbols] == c.STT_SECTION, inputs.addend[rows], 0)
        return distinct(self._elements_at(targets, inputs.symbols.value[symbols] + selecting))

    def _elements_at(self, targets: Ints, offsets: Ints) -> Ints:
        inputs = self._inputs
        return inputs.place_key(targets, inputs.elements(targets, np.clip(offsets, 0, inputs.size[targets] - 1))[0])

    def relocations_inside(self, read: Readings) -> tuple[Readings, Ints]:
        """Those of the elements to which some readings lead, and for each the position of that reading."""
        inputs, context = self._inputs, self._context
        outer = np.flatnonzero(at(self._relocated_symbols, context.inputs.operand[read.row]))
        outer = outer[read.usable[outer] & (read.form[outer] <= Form.LINKED)]
        if not len(outer):
            return read[outer], outer
        definitions = context.inputs.operand[read.row[outer]]
        targets, (offsets, addresses) = inputs.symbol_section[definitions], self.landings(read[outer], definitions)
        edges = inputs.elements(targets, np.clip(offsets, 0, inputs.size[targets] - 1))
        rows, owners = spans(*(inputs.relocation_key.searchsorted(inputs.place_key(targets, edge)) for edge in edges))
        outputs, starts = context.fitter.output_sections(targets, addresses)[owners], (addresses - offsets)[owners]
        there = (outputs >= 0) & (
            context.output.positions(outputs, starts + inputs.relocations.offset[rows], np.ones_like(rows)) >= 0
        )
        return context.reader.read(rows[there], owners[there], outputs[there], starts[there]), outer[owners[there]]

    def _compare(self, targets: Ints, offsets: Ints, addresses: Ints) -> Ints:
        inputs, output = self._inputs, self._context.output
        starts, ends = inputs.elements(targets, offsets)
        # A string may be the tail of another, so what precedes the reference counts only in a constant.
        firsts = np.where(inputs.flags[targets] & c.SHF_STRINGS, offsets, starts)
        sizes, outputs = ends - firsts, self._context.fitter.output_sections(targets, addresses)
        old, new = inputs.start[targets] + firsts, output.positions(outputs, addresses - (offsets - firsts), sizes)
        new[outputs < 0] = NONE
        equal = np.fromiter(
            map(operator.eq, _slices(inputs.data, old, sizes), _slices(output.data, new, sizes * (new >= 0))),
            bool,
            len(old),
        )
        verdicts = np.where(equal, Verdict.PROVED, Verdict.WRONG_ELEMENT).astype(np.int8)
        low, high = (inputs.relocation_key.searchsorted(inputs.place_key(targets, edge)) for edge in (firsts, ends))
        relocated = np.flatnonzero((high > low) & (new >= 0))
        if len(relocated):
            same = self._context.fitter.same_bytes(old[relocated], new[relocated], sizes[relocated])
            inner, owners = spans(low[relocated], high[relocated])
            sections = (addresses - offsets)[relocated]
            verdicts[relocated] = self._after_relocation(same, inner, owners, outputs[relocated], sections)
        alignment = np.gcd(inputs.alignment[targets], starts)
        astray = ((addresses - (offsets - starts)) % alignment != 0) & inputs.allocated[targets] & (offsets == starts)
        verdicts[(verdicts == 0) & astray & (not self._context.request.scripted)] = Verdict.MISALIGNED_ELEMENT
        return verdicts

    def _after_relocation(self, same: Mask, rows: Ints, owners: Ints, outputs: Ints, starts: Ints) -> Ints:
        """Elements with the `same` fixed bytes are equal only if their relocations, `rows`, hold too."""
        context = self._context
        verdicts = np.where(same, Verdict.PROVED, Verdict.WRONG_ELEMENT)
        if self._depth or self._written:
            return np.where(same, Verdict.TARGET_NOT_FOUND, verdicts)
        self._depth += 1
        inner = self._judge(context.reader.read(rows, owners, outputs[owners], starts[owners]))
        self._depth -= 1
        verdicts[owners[(inner != 0) & same[owners]]] = Verdict.TARGET_NOT_FOUND
        verdicts[owners[(inner >= REFUTED) & same[owners]]] = Verdict.MERGED_UNEQUAL
        return verdicts


def _slices(data: bytes, starts: Ints, sizes: Ints) -> Iterator[bytes]:
    return map(data.__getitem__, map(slice, starts.tolist(), (starts + sizes).tolist()))
