"""An owner for every loaded byte: an input section, a structure that the link called for, or padding."""

from collections import Counter, defaultdict
from enum import Enum
from functools import cached_property

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, distinct, ints
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.layout.layout import Layout
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.verdict import Verdict
from conformance.linkmodel.stage import Stage
from conformance.linkmodel.verdicts.references import References, Topic


class Owner(Enum):
    INPUTS = "input sections"
    MERGED = "merged strings and constants"
    HEADERS = "the ELF header and the program headers"
    INTERPRETER = "the interpreter's name"
    DYNAMIC = "the dynamic section"
    SYMBOLS = "the dynamic symbols and their names"
    HASHES = "the hash tables"
    VERSIONS = "the version tables"
    RELOCATIONS = "the dynamic relocations"
    SLOTS = "the GOT"
    STUBS = "the PLT and thunks"
    FRAMES = "unwind records"
    SEARCH_TABLE = "the search table for unwinding"
    SFRAME = "the SFrame table"
    PROPERTIES = "the property note"
    SCRIPT = "a script's data"
    PADDING = "padding"
    # No change to these would be refuted.
    UNDECIDED = "what undecided or refuted relocations may reach"
    IN_DOUBT = "what a doubt covers"
    BUILD_ID = "the build-id, which may be any"
    OWN_FRAMES = "unwind records of no input's function"
    NOTHING = "what nothing explains"


UNVERIFIED = (Owner.UNDECIDED, Owner.IN_DOUBT, Owner.BUILD_ID, Owner.OWN_FRAMES, Owner.NOTHING)
_BY_TYPE = {
    c.SHT_DYNAMIC: Owner.DYNAMIC,
    **dict.fromkeys((c.SHT_DYNSYM, c.SHT_STRTAB), Owner.SYMBOLS),
    **dict.fromkeys((c.SHT_HASH, c.SHT_GNU_HASH), Owner.HASHES),
    **dict.fromkeys((c.SHT_GNU_VERSYM, c.SHT_GNU_VERDEF, c.SHT_GNU_VERNEED), Owner.VERSIONS),
    **dict.fromkeys((c.SHT_REL, c.SHT_RELA, c.SHT_RELR, *c.ANDROID_RELOCATION_TABLES), Owner.RELOCATIONS),
}
_BY_NAME = {
    ".interp": Owner.INTERPRETER,
    ".eh_frame_hdr": Owner.SEARCH_TABLE,
    ".sframe": Owner.SFRAME,
    ".note.gnu.property": Owner.PROPERTIES,
    ".note.gnu.build-id": Owner.BUILD_ID,
    **dict.fromkeys((".got", ".got.plt", ".igot.plt", ".branch_lt"), Owner.SLOTS),
    **dict.fromkeys((".plt", ".plt.got", ".plt.sec", ".iplt", ".glink"), Owner.STUBS),
}
# These are verified through the references to them, so a reference that is not proved takes what it may reach.
_REACHED = {Owner.SLOTS: 16, Owner.STUBS: 64, Owner.RELOCATIONS: 48, Owner.SYMBOLS: 88}
_FOR_THE_LOADER = (Owner.HEADERS, Owner.INTERPRETER, Owner.DYNAMIC, Owner.HASHES, Owner.VERSIONS, Owner.PROPERTIES)
_CONSTANT = 4
_BUILD_ID_HEADER = 16


class Account(Stage):
    def __init__(self, proof: Proof, references: References, layout: Layout) -> None:
        context = self._context = proof.context
        self._references, self._layout, self._output = references, layout, context.output
        self.sizes: Counter[Owner] = Counter()
        self.places: dict[Owner, list[tuple[int, int]]] = defaultdict(list)
        """The address and size of what is unverified, as far as it is in one piece."""
        elf = self._output.elf
        self.total = _union_size([(one.offset, one.offset + one.file_size) for one in elf.loads if elf.linked])
        sections = [one for one in elf.sections if self._is_loaded(one)] if self.total else []
        if any(not one.offset and one.file_size for one in elf.loads if self.total):
            self.sizes[Owner.HEADERS] = elf.ehsize + len(elf.segments) * elf.phentsize
        self._sort_out(sections)
        self.sizes[Owner.PADDING] += max(self.total - self.sizes.total(), 0)
        self._take_out_the_undecided()
        self._take_out_the_doubted()
        self.freeze()

    def _is_loaded(self, section: Section) -> bool:
        loads = self._output.elf.loads if section.allocated and section.has_bytes and section.size else ()
        return any(0 <= section.offset - one.offset <= one.file_size - section.size for one in loads)

    def _give(self, owner: Owner, address: int, size: int) -> None:
        self.sizes[owner] += size
        if owner in UNVERIFIED and size:
            self.places[owner].append((address, size))

    def _move(self, owner: Owner, size: int, to: Owner) -> None:
        size = min(size, self.sizes[owner])
        self.sizes[owner] -= size
        self.sizes[to] += size

    def _sort_out(self, sections: list[Section]) -> None:
        placement, output, of_inputs = self._context.placement, self._output, []
        holds_inputs = set(placement.output_section[placement.accounted].tolist())
        by_type = _BY_TYPE | {self._context.relocator.unwind_index: Owner.SEARCH_TABLE}
        by_name = _BY_NAME | {self._context.relocator.own_slots or ".got": Owner.SLOTS}
        for section in sections:
            owner = by_type.get(section.type) or by_name.get(section.name)
            if section.index == self._references.frames.output_section:
                self._sort_out_frames(section)
            elif owner is Owner.BUILD_ID and section.index not in holds_inputs:
                self._give(Owner.HEADERS, section.address, min(_BUILD_ID_HEADER, section.size))
                self._give(owner, section.address + _BUILD_ID_HEADER, max(section.size - _BUILD_ID_HEADER, 0))
            elif owner and section.index not in holds_inputs:
                self._give(owner, int(output.base[section.index]), section.size)
            else:
                of_inputs.append(section.index)
        starts, ends = placement.gaps(ints(of_inputs), placement.accounted)
        self.sizes[Owner.INPUTS] = int(output.size[of_inputs].sum() - (ends - starts).sum())
        is_padding = self._is_padding(starts, ends)
        self.sizes[Owner.PADDING] += int((ends - starts)[is_padding].sum())
        for start, end in zip(starts[~is_padding].tolist(), ends[~is_padding].tolist(), strict=True):
            self._sort_out_gap(start, end)

    def _is_padding(self, starts: Ints, ends: Ints) -> Mask:
        """No more than the alignment of what follows explains."""
        context, placement, output = self._context, self._context.placement, self._output
        following = placement.occupants(ends, 1)
        alignments = at(context.inputs.alignment, following, 0)
        holds: Mask = (ends - starts < alignments) & (ends % np.maximum(alignments, 1) == 0)
        holds &= at(placement.accounted, following) & (placement.occupants(starts, ends - starts) == NONE)
        holds &= output.sections_at(starts) == at(placement.output_section, following, NONE)
        return holds

    def _sort_out_gap(self, start: int, end: int) -> None:
        data = self._output.read_at(start, end - start)
        if _any_between(self._context.stubs.understood, start, end):
            self._give(Owner.STUBS, start, len(data))
        elif _any_between(self._slots, start, end):
            self._give(Owner.SLOTS, start, len(data))
        elif self._context.placement.occupants(ints([start]), len(data))[0] != NONE:
            self._give(Owner.IN_DOUBT, start, len(data))
        elif self._is_fill(start, data):
            self._give(Owner.PADDING, start, len(data))
        else:
            written = sum(size for address, size in self._layout.ledger.written if start <= address < end)
            strange = max(self._unexplained_by_elements(start, data) - written, 0)
            self._give(Owner.NOTHING, start, strange)
            self._give(Owner.SCRIPT if written else Owner.MERGED, start, len(data) - strange)

    def _is_fill(self, start: int, data: bytes) -> bool:
        """Zeros might also be a section that was not found."""
        is_plain = data[4:] == data[:-4] if len(data) > 8 else len(set(data)) == 1
        section = self._output.sections[self._output.sections_at(ints([start]))[0]]
        # An empty section may ask for alignment too, and mold pads the end of code.
        is_plain |= section.executable and len(data) < 2 * max(section.alignment, 8)
        return is_plain and self._all_found

    @cached_property
    def _all_found(self) -> bool:
        context = self._context
        lost = (
            self._references.sections & context.inputs.allocated & context.inputs.has_bytes & ~context.placement.found
        )
        return context.inputs.all_read and not lost.any()

    @cached_property
    def _slots(self) -> Ints:
        slots = distinct(np.concatenate([ints([]), *(read.slot for read, _ in self._references.batches)]))
        used: Ints = slots[slots != NONE]
        return used

    def _unexplained_by_elements(self, start: int, data: bytes) -> int:
        """Between its zeros, merged data is strings of the inputs, or words of their constants."""
        strange, position = 0, start % _CONSTANT
        data = bytes(position) + data
        for run in data[position:].split(b"\0"):
            if run and run not in self._strings:
                first, last = position - position % _CONSTANT, position + len(run)
                words = (data[at : at + _CONSTANT] for at in range(first, last, _CONSTANT))
                strange += 0 if all(map(self._words.__contains__, words)) else self._strange_in(run)
            position += len(run) + 1
        return strange

    def _strange_in(self, run: bytes) -> int:
        """A string may follow a constant with no zero between."""
        is_tail = (run[at:] in self._strings for at in range(min(len(run), 64)))
        return next((at for at, holds in enumerate(is_tail) if holds), len(run))

    def _mergeable(self, *, strings: bool) -> list[bytes]:
        inputs = self._context.inputs
        which = inputs.mergeable & inputs.allocated & inputs.has_bytes & (inputs.has(c.SHF_STRINGS) == strings)
        edges = zip(inputs.start[:-1][which].tolist(), inputs.start[1:][which].tolist(), strict=True)
        return [inputs.data[start:end] for start, end in edges]

    @cached_property
    def _strings(self) -> set[bytes]:
        return set(b"\0".join([*self._mergeable(strings=True), *self._mergeable(strings=False)]).split(b"\0"))

    @cached_property
    def _words(self) -> set[bytes]:
        constants = self._mergeable(strings=False)
        return {one[at : at + _CONSTANT] for one in constants for at in range(0, len(one), _CONSTANT)}

    def _sort_out_frames(self, section: Section) -> None:
        frames, output = self._references.frames, self._output
        records = np.flatnonzero((frames.counterpart >= 0) & at(self._context.placement.accounted, frames.function))
        theirs = frames.counterpart[records]
        addresses = distinct(np.append(frames.address[theirs], frames.cie_address[theirs]))
        lengths = output.words[output.start[section.index] + addresses - output.base[section.index]]
        lengths = (lengths.byteswap() >> 32 if output.order == "big" else lengths) & 0xFFFFFFFF
        known = min(int((lengths + 4).sum()) + 4 * output.contents(section).endswith(bytes(4)), section.size)
        self._give(Owner.FRAMES, section.address, known)
        self._give(Owner.OWN_FRAMES, section.address, section.size - known)

    def _take_out_the_undecided(self) -> None:
        context, inputs, references = self._context, self._context.inputs, self._references
        rows = np.flatnonzero(
            references.counted & (references.verdict > Verdict.FREE) & inputs.allocated[inputs.source]
        )
        if not len(rows):
            return
        sources, (low, high) = inputs.source[rows], context.fixed.windows(rows)
        self._move(Owner.INPUTS, int((high - low)[context.placement.accounted[sources]].sum()), Owner.UNDECIDED)
        self._move(Owner.FRAMES, int((high - low)[inputs.is_frame[sources]].sum()), Owner.UNDECIDED)
        targets = at(inputs.symbol_section, inputs.operand[rows[references.topic[rows] == Topic.MERGED]], NONE)
        self._move(Owner.MERGED, int(inputs.size[distinct(targets[targets >= 0])].sum()), Owner.UNDECIDED)
        symbols = inputs.operand[rows[inputs.access[rows] < Access.ADD]]
        for owner, most in _REACHED.items():
            self._move(owner, most * len(symbols), Owner.UNDECIDED)

    def _take_out_the_doubted(self) -> None:
        context, inputs, placement = self._context, self._context.inputs, self._context.placement
        unsure = context.doubted_sources | ~(context.fixed.verbatim | context.fixed.may_shrink)
        unsure = placement.accounted & inputs.allocated & inputs.has_bytes & (unsure | (placement.first_change >= 0))
        self._move(Owner.INPUTS, int(placement.size[unsure].sum()), Owner.IN_DOUBT)
        doubted = [Owner.STUBS] * (not context.relocator.cpu or context.stubs.may_have_veneers)
        if not inputs.all_read or not inputs.howtos.knows_machine:
            doubted += [*_REACHED, Owner.MERGED]
        if any(one.aspects & (Aspect.EXPORT | Aspect.LIBRARIES) and not one.answered for one in context.doubts.listed):
            doubted += [Owner.SYMBOLS, Owner.VERSIONS, Owner.DYNAMIC]
        if context.doubts.about(Aspect.HEADERS):
            doubted += _FOR_THE_LOADER
        for owner in doubted:
            self._move(owner, self.total, Owner.IN_DOUBT)


def _any_between(addresses: Ints, start: int, end: int) -> bool:
    low, high = addresses.searchsorted([start, end])
    return bool(high > low)


def _union_size(ranges: list[tuple[int, int]]) -> int:
    size = reached = 0
    for start, end in sorted(ranges):
        size += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return size
