"""The outcome: a verdict on every relocation of all that must stay, and how much of that was proved."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from conformance.arch.relocations import Access
from conformance.constants import STT_GNU_IFUNC
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, distinct, mask_of, spans
from conformance.linkmodel.output import Output
from conformance.linkmodel.proof.checker import Checker
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.duties import duties
from conformance.linkmodel.proof.finder import Finder
from conformance.linkmodel.proof.frames import Frames
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.targets import Kind
from conformance.linkmodel.proof.verdicts import REASONS, REFUTED, Verdict
from conformance.linkmodel.proof.written import WrittenReader
from conformance.linkmodel.resolution import Resolution

_MOST_SWAPS = 4


class Proof(Context):
    def __init__(self, model: Resolution, output: Output, reached: Mask) -> None:
        super().__init__(model, output)
        self._reached = reached
        self.checker = Checker(self, reached, written=not output.elf.linked)
        self.frames = Frames(self)
        finder = Finder(self, self.checker, self.frames, reached)
        finder.find()
        self.changed = finder.changed
        self.verdict = np.zeros(len(self.inputs.source), np.int8)
        """By relocation."""
        for swaps_left in reversed(range(_MOST_SWAPS)):
            self._batches = finder.readings()
            doubted = self._judge_all()
            if not swaps_left or not len(doubted) or not finder.try_other_copies(doubted):
                break
        self.shared = self.witness.shared()
        self.folded_frames = self._judge_frames()
        """The relocations of a folded function's FDE that do not hold in the FDE that is left."""
        if not model.understood:
            self.verdict[self.verdict >= REFUTED] = Verdict.NOT_UNDERSTOOD

    def _judge_all(self) -> Ints:
        """Returns the provisional sections that another copy might explain better."""
        inputs, witness = self.inputs, self.witness
        self._join_across_sections()
        named = [read[self._is_named(read)] for read, _ in self._batches]
        if named:
            self.checker.settle_names(Readings.joined(named))
        self.verdict[:] = Verdict.SOURCE_NOT_FOUND
        doubted = mask_of([], len(inputs))
        for read, anchors in self._batches:
            verdicts = self.checker.judge(read)
            failed = np.flatnonzero(verdicts)
            doubted[anchors[failed][witness.provisional[anchors[failed]]]] = True
            verdicts[(verdicts >= REFUTED) & ~witness.sure[anchors]] = Verdict.GUESSED
            # Of several weak definitions with the same bytes, the one that was placed may be the wrong one.
            loose = witness.provisional[anchors] & ((self.targets.copy_count[anchors] == 1) | (not inputs.closed))
            verdicts[(verdicts >= REFUTED) & loose] = Verdict.GUESSED
            self.verdict[read.row] = verdicts
        return np.flatnonzero(doubted & (self.targets.copy_count > 1))

    def _is_named(self, read: Readings) -> Mask:
        kinds = self._kinds_of_symbols[self.targets.symbol[read.row]]
        holds: Mask = (kinds == Kind.NAMED) | (kinds == Kind.UNDEFINED)
        return holds

    @cached_property
    def _kinds_of_symbols(self) -> Ints:
        """With one more entry, for no symbol."""
        symbols = np.append(np.arange(len(self.targets.name)), NONE)
        return self.targets.kinds(*self.witness.definitions(symbols)).astype(np.int8)

    def _join_across_sections(self) -> None:
        if not self.output.elf.linked or all(
            read.complete[read.access > Access.PADDING].all() for read, _ in self._batches
        ):
            return
        split = [
            np.flatnonzero(self.inputs.types.covers[self.inputs.kind[read.row]] != -1) for read, _ in self._batches
        ]
        parts = Readings.joined([read[which] for (read, _), which in zip(self._batches, split, strict=True)])
        self.field_reader.join_across_sections(parts)
        position = 0
        for (read, _), which in zip(self._batches, split, strict=True):
            read[which] = parts[position : position + len(which)]
            position += len(which)

    def _judge_frames(self) -> Ints:
        frames, witness, inputs = self.frames, self.witness, self.inputs
        fdes = np.flatnonzero(at(witness.placed, frames.function))
        functions, matched = frames.function[fdes], frames.counterpart[fdes] >= 0
        rows, owners = spans(frames.first[fdes], frames.end[fdes])
        self.verdict[rows[matched[owners] & (self.verdict[rows] == Verdict.SOURCE_NOT_FOUND)]] = Verdict.UNKNOWN_CODE
        self.verdict[frames.first[fdes[matched]]] = Verdict.PROVED
        refuted = self.verdict[rows] >= REFUTED
        folded = refuted & self.shared[functions[owners]]
        target = at(inputs.symbol_home, inputs.relocations.symbol[rows], NONE)
        outside = at(inputs.symbols.local, inputs.relocations.symbol[rows]) & (
            at(inputs.group, target, NONE) != inputs.group[functions[owners]]
        )
        doubtful = witness.provisional[functions[owners]] & (outside | ~frames.alike[fdes[owners]])
        self.verdict[rows[folded | (refuted & doubtful)]] = Verdict.GUESSED
        described = np.bincount(
            self.targets.original[distinct(frames.function[frames.function >= 0])], minlength=len(inputs)
        )
        in_every_copy = described[self.targets.original[functions]] == self.targets.copy_count[functions]
        lost = (
            ~matched & witness.sure[functions] & in_every_copy & ~self.shared[functions] & frames.covers_something(fdes)
        )
        script = self.model.script
        # GNU ld collects the section unless its script keeps it.
        collectable = script.present and self.model.link.command.gc_sections and not script.keeps(".eh_frame")
        if frames.readable and script.discards(".eh_frame") is False and not (collectable and not frames.fdes):
            self.verdict[frames.first[fdes[lost]]] = Verdict.FDE_LOST
        found: Ints = rows[folded]
        return found

    def leave_losses_to_their_rules(self) -> None:
        """A section that had to stay and is gone is one fault, however many references now lead nowhere."""
        rows = np.flatnonzero(self.verdict == Verdict.WRONG_BYTES)
        lost = self._reached & self.model.gone & ~self.witness.placed
        self.verdict[rows[at(lost, self.model.target[rows])]] = Verdict.TARGET_NOT_FOUND

    def readings(self, rows: Ints) -> Readings:
        """Of some relocations, which must be in order. Those of sections that were not found are left out."""
        wanted = mask_of(rows, len(self.verdict))
        parts = [read[wanted[read.row]] for read, _ in self._batches]
        found = Readings.joined(parts) if parts else self.reader.read(rows[:0], rows[:0], rows[:0], rows[:0])
        return found[np.unique(found.row, return_index=True)[1]]

    def value_of(self, name: str) -> int | None:
        """The address that the program's own references give a global."""
        uses = at(self.targets.name == self.inputs.names.number(name), self.targets.symbol)
        read = self.readings(np.flatnonzero(uses & self.witness.sure[self.inputs.source]))
        plain = (read.access == Access.ADDRESS) & (read.form <= Form.LINKED) & read.complete & (read.verdict == 0)
        return next(iter(((read.whole - read.addend)[plain] & self.reader.wrap).tolist()), None)

    @cached_property
    def rewritten(self) -> Mask:
        return mask_of(
            np.concatenate([self.frames.first[:0], *(read.row[read.rewritten] for read, _ in self._batches)]),
            len(self.verdict),
        )

    @cached_property
    def sections(self) -> Mask:
        """All that had to stay or did: the denominator."""
        inputs, witness, targets = self.inputs, self.witness, self.targets
        wanted = duties(self, self._reached)
        rows = np.flatnonzero((self.verdict != 0) & (witness.placed & inputs.allocated)[inputs.source])
        named = at(inputs.symbol_home, witness.definitions(targets.symbol[rows])[1], NONE)
        wanted[named[(named >= 0) & (self.verdict[rows] != Verdict.DISCARDED_TARGET)]] = True
        wanted &= targets.followed & (witness.placed_copy[targets.original] < 0)
        # A copy may be placed for each of its names; they count as one.
        return mask_of(np.append(targets.original[wanted], witness.placed_copy[witness.placed_copy >= 0]), len(inputs))

    @cached_property
    def relocations(self) -> Mask:
        """Those of these sections, and of their unwind records."""
        frames = self.frames
        counted: Mask = self.sections[self.inputs.source]
        if self.model.script.discards(".eh_frame") is False:
            fdes = np.flatnonzero(at(self.sections, frames.function))
            records = np.append(fdes, distinct(frames.cie[fdes]))
            counted[spans(frames.first[records], frames.end[records])[0]] = True
        return counted

    def coverage(self) -> dict[str, Any]:
        verdicts = self.verdict[self.relocations]
        counts = Counter(dict(enumerate(np.bincount(verdicts).tolist())))
        undecided = {reason: counts[verdict] for verdict, reason in REASONS.items() if counts[verdict]}
        return {
            "sections": {"placed": int((self.sections & self.witness.placed).sum()), "total": int(self.sections.sum())},
            "relocations": {"verified": counts[Verdict.PROVED], "total": len(verdicts)},
            "refuted": int((verdicts >= REFUTED).sum()),
            "undecided": dict(sorted(undecided.items(), key=lambda item: -item[1])),
        }

    def judge_written(self) -> tuple[Readings, Ints]:
        """What `--emit-relocs` lists for the proved relocations that kept their instruction."""
        inputs, witness = self.inputs, self.witness
        rows = np.flatnonzero((self.verdict == 0) & witness.sure[inputs.source] & ~witness.provisional[inputs.source])
        fields = self.readings(rows)
        plain = ~fields.rewritten & ~self.shared[inputs.source[fields.row]] & (fields.access > Access.PADDING)
        rows = fields.row[plain & ~self.model.placement.fixed.may_shrink[inputs.source[fields.row]]]
        # An ifunc may be listed as its stub.
        rows = rows[
            at(inputs.symbols.type, witness.definitions(inputs.relocations.symbol[rows])[1], 0) != STT_GNU_IFUNC
        ]
        sources = inputs.source[rows]
        read = WrittenReader(self.model, self.targets, self.fitter).read(
            rows, sources, witness.home[sources], witness.start[sources]
        )
        return read, Checker(self, self._reached, written=True).judge(read)
