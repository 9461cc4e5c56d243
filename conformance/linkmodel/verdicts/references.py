"""A verdict on every relocation. It is proved only if it is right, and a wrong one in its place would be refuted."""

from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, counts_of, distinct, ints, mask_of, signed, spans
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.layout.layout import Layout
from conformance.linkmodel.proof.checker import SAYS_NOTHING, Checker
from conformance.linkmodel.proof.distances import DISTANCES, judge_distances
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.unwind_index import CANNOT_UNWIND
from conformance.linkmodel.proof.verdict import REFUTED, Verdict
from conformance.linkmodel.proof.written import WrittenReader
from conformance.linkmodel.stage import Stage, derived
from conformance.linkmodel.symbols.table import Resolution
from conformance.linkmodel.verdicts.describe import Description

_WRONG_BITS = 0x55555AA8
"""Flipped in a field, they change every part of a split address, and lead far from any section."""
_THREAD_LOCAL = (
    *(Access.TP_OFFSET, Access.DTP_OFFSET, Access.GOT_TP_OFFSET, Access.GOT_NEGATED_TP_OFFSET),
    *(Access.TLS_GD, Access.TLS_LD, Access.TLS_DESCRIPTOR, Access.SEQUENCE),
)
_BINDING = (Verdict.NOT_INTERPOSABLE, Verdict.WRONG_SYMBOL, Verdict.WRONG_LAZY_BINDING, Verdict.WRONG_VERSION)


class Topic(IntEnum):
    """Which rule reports a relocation. The first that applies counts."""

    HINT = 0
    FRAME = auto()
    INDEX = auto()
    WRITTEN = auto()
    DEBUG = auto()
    MERGED = auto()
    THREAD_LOCAL = auto()
    IFUNC = auto()
    IMPORT = auto()
    UNDEFINED = auto()
    REWRITTEN = auto()
    CODE = auto()
    DATA = auto()


@dataclass(frozen=True, kw_only=True)
class Refutation:
    message: str
    evidence: dict[str, Any]


class Judged:
    """Some relocations, each with its verdict."""

    def __init__(self, proof: Proof, read: Readings, verdicts: Ints, *, written: bool = False) -> None:
        self._proof, self._read, self._written = proof, read, written
        self.verdicts = verdicts

    def refutation(self, position: int) -> Refutation:
        verdict = Verdict(self.verdicts[position])
        described = Description(self._proof, self._read[ints([position])], verdict, written=self._written)
        return Refutation(message=described.message(), evidence=described.evidence())


class References(Stage):
    """Its columns are by relocation."""

    def __init__(self, proof: Proof, layout: Layout, lost: Mask) -> None:
        """`lost` are the sections that had to stay and are absent."""
        self._proof, self._context = proof, proof.context
        inputs = self._inputs = proof.context.inputs
        self._placement, self.frames, self.sections = proof.context.placement, proof.frames, proof.sections
        self.batches, self.index = proof.batches, proof.index
        self.shared = self._placement.shared()
        """The sections that are folded."""
        self.verdict = np.full(len(inputs.source), Verdict.SOURCE_NOT_FOUND, np.int8)
        self.excused = mask_of([], len(inputs.source))
        """They look wrong, but a doubt covers them."""
        self._names, self._definitions = self._placement.definitions(np.append(np.arange(len(inputs.key)), NONE))
        """By symbol, with one more entry for no symbol."""
        self._targets = at(inputs.symbol_section, self._definitions, NONE)
        self._resolutions = self._context.symbols.resolutions(self._names, self._definitions)
        plain = self._plainly_refutable()
        for (read, anchors), verdicts in zip(proof.batches, proof.verdicts, strict=True):
            self.verdict[read.row] = self._only_if_refutable(read, verdicts.copy(), plain)
            self._discount_guesses(read.row, anchors)
        self.folded_frames = self._judge_frames()
        """The relocations of a folded function's FDE that do not hold in the FDE that is left."""
        self._judge_index()
        self._apply_doubts()
        self._apply_layout(layout)
        # A section that is lost is one fault, however many references now lead nowhere.
        astray = np.flatnonzero(self.verdict == Verdict.WRONG_BYTES)
        self.verdict[astray[at(lost, self._targets[inputs.operand[astray]])]] = Verdict.TARGET_NOT_FOUND
        self.verdict[inputs.access == Access.HINT] = Verdict.FREE
        self.freeze()

    def _plainly_refutable(self) -> Mask:
        """By symbol: its place is known, so that the checker has no excuse for any other value."""
        context, inputs, targets = self._context, self._inputs, self._targets
        in_section = (self._resolutions == Resolution.SECTION) & at(self._placement.certain, targets)
        same_in_every_copy = (self._names > 0) & at(self._placement.located & context.copies.in_every_copy, targets)
        in_section |= (self._resolutions == Resolution.SECTION) & same_in_every_copy
        sole_string = ~inputs.allocated & ~context.copies.has_copies & (self._placement.origin != NONE)
        is_string = (self._resolutions == Resolution.MERGED) & (self._names == 0) & at(sole_string, targets)
        excusable = context.doubted_names[self._names] | np.append(inputs.wrapped_at_home, True)
        excusable |= at(self._placement.in_doubt | context.doubts.sections(Aspect.SURVIVAL), targets)
        plain: Mask = (in_section | is_string) & ~excusable
        return plain

    def _only_if_refutable(self, read: Readings, verdicts: Ints, plain: Mask) -> Ints:
        """Asks the checker what it would have said of a wrong value in each field that it found right."""
        distances = among(read.access, *DISTANCES)
        if distances.any():
            verdicts[distances] = judge_distances(self._context, read[distances], strict=True)
        has_value = ~distances & ~among(read.access, *SAYS_NOTHING)
        asked = np.flatnonzero((verdicts == Verdict.PROVED) & has_value & ~plain[self._inputs.operand[read.row]])
        if len(asked):
            wrong = read[asked]
            wrong.value ^= _WRONG_BITS & wrong.covers
            wrong.whole ^= _WRONG_BITS & wrong.covers
            otherwise = self._proof.checker.judge(wrong)
            otherwise[otherwise == Verdict.PROVED] = Verdict.FREE
            verdicts[asked] = np.where(otherwise >= REFUTED, Verdict.PROVED, otherwise)
        return verdicts

    def _discount_guesses(self, rows: Ints, anchors: Ints) -> None:
        """A guess neither proves nor accuses, unless it is only about the order of look-alikes."""
        holds = self._placement.accounted[anchors] & (self.verdict[rows] == Verdict.PROVED)
        rows = rows[~self._placement.located[anchors] & ~holds]
        self.excused[rows] = (self.verdict[rows] >= REFUTED) & self._context.doubted_sources[self._inputs.source[rows]]
        self.verdict[rows[self._is_decided(rows)]] = Verdict.GUESSED

    def _is_decided(self, rows: Ints) -> Mask:
        holds: Mask = (self.verdict[rows] == Verdict.PROVED) | (self.verdict[rows] >= REFUTED)
        return holds

    def _judge_frames(self) -> Ints:
        frames, placement, inputs, copies = self.frames, self._placement, self._inputs, self._context.copies
        fdes = np.flatnonzero(at(placement.size > 0, frames.function))
        functions, matched = frames.function[fdes], frames.counterpart[fdes] >= 0
        rows, owners = spans(frames.first[fdes], frames.end[fdes])
        self.verdict[rows[matched[owners] & (self.verdict[rows] == Verdict.SOURCE_NOT_FOUND)]] = Verdict.UNKNOWN_CODE
        described = counts_of(copies.original[distinct(frames.function[frames.function >= 0])], len(inputs))
        in_every_copy = described[copies.original] == copies.count
        family = placement.look_alike
        in_every_look_alike = (family != NONE) & ~np.isin(family, family[~in_every_copy]) & placement.found
        is_known = (placement.located | in_every_look_alike)[functions]
        starts = np.where(is_known | (placement.accounted & self.shared)[functions], Verdict.PROVED, Verdict.GUESSED)
        self.verdict[frames.first[fdes[matched]]] = starts[matched]
        symbols = inputs.relocations.symbol[rows]
        in_other_group = at(inputs.group, self._targets[symbols], NONE) != inputs.group[functions[owners]]
        # Another copy of the function would have brought its own table, and perhaps other rules.
        of_this_copy = (at(inputs.symbols.local, symbols) & in_other_group) | ~frames.alike[fdes[owners]]
        doubtful = of_this_copy & ~placement.certain[functions[owners]] & (rows != frames.first[fdes[owners]])
        folded = (self.verdict[rows] >= REFUTED) & self.shared[functions[owners]]
        self.verdict[rows[folded | (doubtful & self._is_decided(rows))]] = Verdict.GUESSED
        stands_alone = (
            is_known & ~self.shared[functions] & ~self._context.output.overlaid[placement.output_section[functions]]
        )
        owed = stands_alone & in_every_copy[functions] & frames.covers_something(fdes)
        if self.keeps_frames:
            self.verdict[frames.first[fdes[owed & ~matched]]] = Verdict.FDE_LOST
        found: Ints = rows[folded]
        return found

    def _judge_index(self) -> None:
        index, placement, copies = self.index, self._placement, self._context.copies
        entries = np.flatnonzero(at(placement.size > 0, index.function))
        if not len(entries) or (index.output_section == NONE and self._context.request.scripted):
            return
        functions, theirs, second = index.function[entries], index.counterpart[entries], index.second[entries]
        same_data = at(index.output_data, theirs, CANNOT_UNWIND) == index.data[entries]
        holds = np.where(second >= 0, index.has_own_entry(entries), same_data)
        # A folded function, or another copy of one, brings its own entry.
        alone = ~self.shared[functions] & ~self._context.output.overlaid[placement.output_section[functions]]
        is_known = (placement.certain | (placement.located & ~copies.has_copies))[functions] & alone
        verdicts = np.where(holds, Verdict.PROVED, Verdict.FDE_LOST)
        is_sure = is_known | (holds & placement.accounted[functions])
        self.verdict[index.first[entries]] = np.where(is_sure, verdicts, Verdict.GUESSED)
        of_others = second[(second >= 0) & ~is_known]
        self.verdict[of_others[self.verdict[of_others] >= REFUTED]] = Verdict.GUESSED

    @property
    def keeps_frames(self) -> bool:
        """Whether the output must have the FDEs of its functions, where we look for them."""
        request, frames, doubts = self._context.request, self.frames, self._context.doubts
        if not frames.readable or request.script.discards(".eh_frame") is not False:
            return False
        # A script may give the section another name, and GNU ld collects it unless the script keeps it.
        in_doubt = (doubts.sections(Aspect.CONTENTS | Aspect.SURVIVAL) & self._inputs.is_frame).any()
        return not in_doubt and (bool(frames.fdes) or not request.scripted or self._frames_have_a_section())

    def _frames_have_a_section(self) -> bool:
        request, elf = self._context.request, self._context.output.elf
        collectable = request.command.gc_sections and not request.script.keeps(".eh_frame")
        is_taken = bool(request.script.takers_of(".eh_frame"))
        return not collectable and (not is_taken or bool(elf.section(".eh_frame")))

    def _apply_doubts(self) -> None:
        rows = np.flatnonzero(self._context.doubted_sources[self._inputs.source])
        self.excused[rows] |= self.verdict[rows] >= REFUTED
        self.verdict[rows] = Verdict.IN_DOUBT

    def _apply_layout(self, layout: Layout) -> None:
        """A reference that agrees with its symbol is proved only if the symbol's value is."""
        operand = self._inputs.operand
        if layout.unverified.any():
            agrees = layout.unverified[self._names][operand] & (self.verdict == Verdict.PROVED)
            self.verdict[agrees] = Verdict.UNKNOWN_VALUE
        if (shown := layout.verified & layout.used).any():
            self.verdict[shown[self._names][operand] & (self.verdict == Verdict.LONE_USE)] = Verdict.PROVED

    @derived
    def counted(self) -> Mask:
        """Those of `sections` and of their unwind records, but for those that cannot be wrong."""
        frames = self.frames
        counted: Mask = self.sections[self._inputs.source]
        if self._context.request.script.discards(".eh_frame") is not True:
            fdes = np.flatnonzero(at(self.sections, frames.function))
            records = np.append(fdes, distinct(frames.cie[fdes]))
            counted[spans(frames.first[records], frames.end[records])[0]] = True
        if self.index.output_section != NONE or not self._context.request.scripted:
            entries = at(self.sections, self.index.function)
            rows = np.append(self.index.first[entries], self.index.second[entries])
            counted[rows[rows >= 0]] = True
        counted[self.verdict == Verdict.FREE] = False
        return counted

    def doubts_over(self, rows: Ints) -> Ints:
        """For each relocation, as `Doubts.first_over`."""
        symbols = self._inputs.operand[rows]
        return self._context.doubts.first_over(self._inputs.source[rows], self._targets[symbols], self._names[symbols])

    @derived
    def topic(self) -> Ints:
        context, inputs = self._context, self._inputs
        source, symbol, resolutions = inputs.source, inputs.operand, self._resolutions
        looked_up = (resolutions == Resolution.IMPORTED) | context.liveness.exports.interposable[self._names]
        rewritten = [read.row[read.rewritten] for read, _ in self._proof.batches]
        masks = {
            Topic.HINT: among(inputs.access, Access.HINT, Access.PADDING),
            Topic.FRAME: inputs.is_frame[source],
            Topic.INDEX: inputs.type[source] == context.relocator.unwind_index,
            Topic.WRITTEN: np.full(len(source), context.request.relocatable),
            Topic.DEBUG: inputs.is_debug[source],
            Topic.MERGED: (resolutions == Resolution.MERGED)[symbol],
            Topic.THREAD_LOCAL: among(inputs.access, *_THREAD_LOCAL),
            Topic.IFUNC: (at(inputs.symbols.type, self._definitions, 0) == c.STT_GNU_IFUNC)[symbol],
            Topic.IMPORT: looked_up[symbol] | among(self.verdict, *_BINDING),
            Topic.UNDEFINED: ((resolutions == Resolution.UNDEFINED) & ~context.listed.has_name[self._names])[symbol],
            Topic.REWRITTEN: mask_of(np.concatenate([ints([]), *rewritten]), len(source)),
            # In real code, even a data relocation may be part of a sequence that the linker rewrites.
            Topic.CODE: (inputs.executable & ~context.fixed.only_plain_words)[source],
        }
        return np.select(list(masks.values()), list(map(np.int8, masks)), np.int8(Topic.DATA))

    def readings(self, rows: Ints) -> Readings:
        """Of some relocations, in order. Those of sections that were not found are left out."""
        wanted = mask_of(rows, len(self.verdict))
        parts = [read[wanted[read.row]] for read, _ in self._proof.batches]
        found = Readings.joined(parts) if parts else self._context.reader.read(rows[:0], rows[:0], rows[:0], rows[:0])
        return found[np.unique(found.row, return_index=True)[1]]

    def judged(self, rows: Ints) -> Judged:
        read = self.readings(rows)
        return Judged(self._proof, read, self.verdict[read.row])

    def value_of(self, name: str) -> int | None:
        """The address that the program's own references give a global."""
        inputs, number = self._inputs, self._inputs.names.number(name)
        if number <= 0 or self._context.doubted_names[number]:
            return None
        trusted = self._placement.located & ~self._context.doubted_sources
        read = self.readings(np.flatnonzero((self._names == number)[inputs.operand] & trusted[inputs.source]))
        return next(iter(((read.whole - read.addend)[read.is_address] & self._context.reader.wrap).tolist()), None)

    def slot_behind(self, address: int) -> int:
        """The one through which the stub at an address jumps, or NONE."""
        stub = self._context.stubs.stub_at(address)
        return signed(stub.address) if stub and stub.through_slot else NONE

    def slots_called(self, rows: Ints) -> Ints:
        """For some relocations in order, the slot behind the stub to which each leads, or NONE."""
        return ints(map(self.slot_behind, self._context.stubs.landings(self.readings(rows)).tolist()))

    @property
    def understands_stubs(self) -> bool:
        return bool(self._context.stubs.tables)

    def could_be_looked_up(self, rows: Ints) -> Mask:
        """Whether the type of each relocation lets the loader choose its definition."""
        return self._proof.checker.imports.could_be_looked_up(rows)

    def field_offsets(self, sections: Ints, addresses: Ints) -> Ints:
        """The offset in its input of the word at each address, for sections that do not shrink."""
        starts = self._placement.address[sections]
        return self._context.fitter.field_offsets(sections, starts, addresses - starts)

    def emitted(self) -> Judged:
        """What `--emit-relocs` lists for the proved relocations that kept their instruction and their target."""
        context, inputs, placement = self._context, self._inputs, self._placement
        unmoved = placement.certain & ~self.shared & ~context.fixed.may_shrink
        kept = (self.verdict == Verdict.PROVED) & unmoved[inputs.source] & ~self._proof.checker.skipping
        kept[self._starts_of_unmoved(unmoved)] = True
        fields = self.readings(np.flatnonzero(kept))
        rows = fields.row[~fields.rewritten & (fields.access > Access.PADDING)]
        # An ifunc may be listed as its stub.
        rows = rows[at(inputs.symbols.type, self._definitions[inputs.relocations.symbol[rows]], 0) != c.STT_GNU_IFUNC]
        sources, places = inputs.source[rows], fields.place[fields.row.searchsorted(rows)]
        in_frame = inputs.is_frame[sources]
        outputs = np.where(in_frame, self.frames.output_section, placement.output_section[sources])
        starts = np.where(in_frame, places - inputs.relocations.offset[rows], placement.address[sources])
        read = WrittenReader(inputs, context.fitter, context.output).read(rows, sources, outputs, starts)
        return Judged(self._proof, read, Checker(context, written=True).judge(read), written=True)

    def _starts_of_unmoved(self, unmoved: Mask) -> Ints:
        """The first relocation of those sections' FDEs, if the output lists any for its unwind records."""
        frames = self.frames
        if frames.output_section not in self._context.output.relocations.header:
            return ints([])
        starts: Ints = frames.first[at(unmoved, frames.function) & frames.alike]
        proved: Ints = starts[self.verdict[starts] == Verdict.PROVED]
        return proved
