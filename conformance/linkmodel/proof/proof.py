"""Runs the proof: places the sections, and judges each relocation as it reads there."""

from functools import cached_property

import numpy as np

from conformance.arch.relocations import Access
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, mask_of
from conformance.linkmodel.placement.evidence import Evidence
from conformance.linkmodel.proof.checker import Checker
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.duties import duties
from conformance.linkmodel.proof.finder import Batch, Finder
from conformance.linkmodel.proof.frames import Frames
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.unwind_index import UnwindIndex
from conformance.linkmodel.proof.verdict import Verdict
from conformance.linkmodel.symbols.table import Resolution

_MOST_SWAPS = 4


class Proof:
    """Once it is built, `context.placement` is frozen."""

    def __init__(self, context: Context) -> None:
        self.context, self._inputs, placement = context, context.inputs, context.placement
        self.checker = Checker(context, written=not context.output.elf.linked)
        self.frames, self.index = Frames(context), UnwindIndex(context)
        evidence = Evidence(context.liveness, context.fixed, context.output, context.listed, context.fitter, placement)
        finder = Finder(context, self.checker, self.frames, self.index, evidence)
        finder.find()
        self.batches: list[Batch] = []
        self.verdicts: list[Ints] = []
        """Of each batch, as if every placement were certain."""
        for swaps_left in reversed(range(_MOST_SWAPS)):
            self.batches = finder.batches()
            doubted = self._judge_all()
            if not swaps_left or not len(doubted) or not finder.try_other_copies(doubted):
                break
        self.sections = self._sections_to_count()
        """All that had to stay or did: the denominator."""
        evidence.finish(context.fates.needed)
        placement.freeze()

    def _judge_all(self) -> Ints:
        """Returns the sections that another copy might explain better."""
        context = self.context
        self._join_across_sections()
        if of_linkers_symbols := [
            read[self._is_the_linkers[self._inputs.operand[read.row]]] for read, _ in self.batches
        ]:
            self.checker.settle_names(Readings.joined(of_linkers_symbols))
        self.verdicts = [self.checker.judge(read) for read, _ in self.batches]
        if self._inputs.howtos.relaxed_by_value.any() and context.output.elf.linked:
            self._hold_markers_to_constants()
        doubted = mask_of([], len(self._inputs))
        for (_, anchors), verdicts in zip(self.batches, self.verdicts, strict=True):
            doubted[anchors[verdicts > Verdict.FREE]] = True
        return np.flatnonzero(doubted & ~context.placement.certain & (context.copies.count > 1))

    def _hold_markers_to_constants(self) -> None:
        """A TLS sequence whose constant is in another section must be rewritten for the model that the constant has."""
        inputs, howtos, models = self._inputs, self._inputs.howtos, dict[tuple[int, int], int]()
        for read, _ in self.batches:
            own = read[howtos.relaxed_by_value[inputs.howto[read.row]]]
            kinds = zip(inputs.operand[own.row].tolist(), inputs.access[own.row].tolist(), strict=True)
            models.update(zip(kinds, own.manner.tolist(), strict=True))
        for (read, _), verdicts in zip(self.batches, self.verdicts, strict=True):
            for at_marker in np.flatnonzero((howtos.marks[inputs.howto[read.row]] != 0) & (verdicts == 0)).tolist():
                row = int(read.row[at_marker])
                family = int(howtos.marks[inputs.howto[row]])
                model = int(read.value[at_marker]) if read.rewritten[at_marker] else family
                if models.get((int(inputs.operand[row]), family), model) != model:
                    verdicts[at_marker] = Verdict.WRONG_REWRITE
                    self.context.reader.problems[row] = "the constant that it works on is for another TLS model"

    @cached_property
    def _is_the_linkers(self) -> Mask:
        """By symbol, with one more entry for no symbol."""
        context = self.context
        names, definitions = context.placement.definitions(np.append(np.arange(len(self._inputs.key)), NONE))
        undefined = among(
            context.symbols.resolutions(names, definitions), Resolution.LINKER_DEFINED, Resolution.UNDEFINED
        )
        holds: Mask = undefined | context.symbols.linkers_own[names]
        return holds

    def _join_across_sections(self) -> None:
        inputs = self._inputs
        all_complete = all(read.complete[read.access > Access.PADDING].all() for read, _ in self.batches)
        if not self.context.output.elf.linked or all_complete:
            return
        split = [np.flatnonzero(inputs.howtos.covers[inputs.howto[read.row]] != -1) for read, _ in self.batches]
        parts = Readings.joined([read[which] for (read, _), which in zip(self.batches, split, strict=True)])
        self.context.field_reader.join_across_sections(parts)
        position = 0
        for (read, _), which in zip(self.batches, split, strict=True):
            read[which] = parts[position : position + len(which)]
            position += len(which)

    def _sections_to_count(self) -> Mask:
        context, inputs, placement = self.context, self._inputs, self.context.placement
        wanted = duties(context, context.owed)
        for (read, _), verdicts in zip(self.batches, self.verdicts, strict=True):
            unproved = (verdicts > Verdict.FREE) & (verdicts != Verdict.DISCARDED_TARGET)
            rows = read.row[unproved]
            rows = rows[(inputs.allocated & ~inputs.is_frame)[inputs.source[rows]]]
            names, definitions = placement.definitions(inputs.operand[rows])
            targets = at(inputs.symbol_section, definitions[(names == 0) | context.symbols.defined[names]], NONE)
            wanted[targets[targets >= 0]] = True
        wanted &= inputs.whole & placement.lacks_a_copy
        # A copy may be placed for each of its names; they count as one.
        placed = placement.placed_copy[placement.placed_copy >= 0]
        return mask_of(np.append(context.copies.original[wanted], placed), len(inputs))
