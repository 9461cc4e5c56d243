"""Where the sections are that the proof had no need to find. It is for pictures, and accuses no one."""

from collections.abc import Iterator

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, distinct, first_by, ints, spans
from conformance.linkmodel.placement.fitting import Fitter
from conformance.linkmodel.search import find_all
from conformance.linkmodel.view import OutputModel

_KIND = c.SHF_ALLOC | c.SHF_WRITE | c.SHF_EXECINSTR | c.SHF_TLS
_MOST_SEARCHED = 1 << 26
"""Sections times free bytes."""
_SYNTHETIC = (".interp", ".eh_frame", ".sframe", ".got", ".plt", ".iplt", ".relro_padding", ".padding")

Range = tuple[int, int, int]
"""An output section, and a start and an end in it."""


class Leftovers:
    """A section is where a symbol of its own is, or else in free room that has its bytes. With neither, it is gone."""

    def __init__(self, model: OutputModel) -> None:
        self._model, self._inputs, self._output = model, model.inputs, model.output
        self._fitter = Fitter(model.request, model.inputs, model.fixed, model.output)
        inputs, placement = model.inputs, model.placement
        self._holders = np.isin(model.output.type, [c.SHT_PROGBITS, *inputs.type[inputs.copied]]) & [
            not one.name.startswith(_SYNTHETIC) and one.type != c.SHT_NOTE for one in model.output.sections
        ]
        merges = inputs.mergeable & (not model.request.relocatable)
        placed = placement.located & ~merges
        self.output_section = np.where(placed, placement.output_section, NONE)
        self.address = placement.address.copy()
        self.gone: Mask = placement.absent | ((model.fates.dropped != 0) & ~model.placed)
        self.elements: dict[int, tuple[int, int]] = {}
        """Of a mergeable section, how many are in the output, and of how many."""
        self._strings: list[Range] = []
        wanted = inputs.copied & (inputs.size > 0) & ~self.gone
        self._by_elements(np.flatnonzero(wanted & merges & inputs.has_bytes))
        self._by_symbols(wanted & ~merges & ~placed)
        rest = np.flatnonzero(wanted & ~merges & (self.output_section < 0))
        if inputs.all_read and len(rest):
            self._by_room(rest)

    def _by_elements(self, rows: Ints) -> None:
        inputs, output = self._inputs, self._output
        texts = {row: list(self._elements_of(row)) for row in rows.tolist()}
        for flags in distinct(inputs.flags[rows] & _KIND).tolist():
            alike = rows[inputs.flags[rows] & _KIND == flags].tolist()
            hits: dict[bytes, tuple[int, int]] = {}
            for holder in np.flatnonzero(self._may_hold(flags) & output.has_bytes).tolist():
                data = output.data[output.start[holder] :][: output.size[holder]]
                found = find_all(data, {text for row in alike for text in texts[row]} - hits.keys(), most=1)
                hits |= {text: (holder, output.base[holder] + at[0]) for text, at in found.items() if at}
            self._strings += [(holder, start, start + len(text)) for text, (holder, start) in hits.items()]
            for row in alike:
                present = [hits[text] for text in texts[row] if text in hits]
                self.elements[row] = len(present), len(texts[row])
                self.gone[row] = not present and not len(inputs.relocations_of(inputs[row]))
                if present:
                    self.output_section[row], self.address[row] = present[0]

    def _elements_of(self, row: int) -> Iterator[bytes]:
        """Without the empty strings that pad, unless there is nothing else."""
        section = self._inputs[row]
        data, width = section.data, section.section.entry_size or section.section.size
        if not section.has(c.SHF_STRINGS):
            yield from (data[start : start + width] for start in range(0, len(data), width))
            return
        offsets = np.arange(0, len(data), width)
        starts, ends = self._inputs.elements(np.full(len(offsets), row), offsets)
        strings = [data[start:end] for start, end in sorted(set(zip(starts.tolist(), ends.tolist(), strict=True)))]
        yield from [text for text in strings if len(text) > width] or strings[:1]

    def _may_hold(self, flags: int) -> Mask:
        """A script may put it anywhere, and read-only data may lie with code."""
        kinds = self._output.flags & _KIND
        same = (kinds & c.SHF_ALLOC == flags & c.SHF_ALLOC) if self._model.request.scripted else kinds == flags
        holds: Mask = self._holders & same
        return holds

    def _by_symbols(self, wanted: Mask) -> None:
        inputs, output, listed = self._inputs, self._output, self._model.listed
        symbols = listed.lasting[wanted[inputs.symbol_section[listed.lasting]]]
        names = inputs.symbols.name[symbols]
        is_own = (listed.input_count[names] == 1) & (listed.output_count[names] == 1)
        defined = np.flatnonzero(output.symbols.header >= 0)
        there = first_by(output.symbols.name[defined], defined, len(inputs.names))[names[is_own]]
        symbols, rows = symbols[is_own], inputs.symbol_section[symbols[is_own]]
        fits, starts = self._fitter.fit(rows, inputs.symbols.value[symbols], output.symbol_address[there])
        self.output_section[rows[fits]], self.address[rows[fits]] = output.symbols.header[there[fits]], starts[fits]

    def _by_room(self, rows: Ints) -> None:
        """What has to stay chooses first."""
        free, needed = list(self._free_room()), self._model.fates.needed
        if len(rows) * sum(end - start for _, start, end in free) > _MOST_SEARCHED:
            return
        for row in rows[np.argsort(~needed[rows], kind="stable")].tolist():
            if (taken := self._room_for(row, free)) is not None:
                holder, start, end = free[taken]
                address = int(self.address[row])
                free[taken : taken + 1] = (holder, start, address), (holder, address + self._inputs.size[row], end)
                self.output_section[row] = holder
            elif (twin := self._twin_of(row)) is not None:
                self.output_section[row], self.address[row] = self.output_section[twin], self.address[twin]
            else:
                self.gone[row] = not needed[row]

    def _free_room(self) -> Iterator[Range]:
        """Without what only aligns the next section."""
        inputs, output = self._inputs, self._output
        taken: dict[int, list[tuple[int, int, int]]] = {holder: [] for holder in np.flatnonzero(self._holders).tolist()}
        for holder, start, end in self._strings:
            taken[holder].append((start, end, output.sections[holder].alignment))
        for row in np.flatnonzero(self.output_section >= 0).tolist():
            if row not in self.elements and (holder := self.output_section[row]) in taken:
                taken[holder].append((self.address[row], self.address[row] + inputs.size[row], inputs.alignment[row]))
        for holder, ranges in taken.items():
            cursor, limit = output.base[holder], output.base[holder] + output.size[holder]
            for start, end, alignment in [*sorted(ranges), (limit, limit, 1)]:
                is_padding = start - cursor < alignment and not start % alignment
                if start > cursor and not (is_padding and self._is_filler(holder, cursor, start)):
                    yield holder, int(cursor), int(start)
                cursor = max(cursor, end)

    def _is_filler(self, holder: int, start: int, end: int) -> bool:
        position = self._output.start[holder] + start - self._output.base[holder]
        return self._model.fates.collects and (
            not self._output.has_bytes[holder] or not self._output.data[position : position + end - start].strip(b"\0")
        )

    def _room_for(self, row: int, free: list[Range]) -> int | None:
        """The place in `free` of the first range that has its bytes; it then has its address."""
        inputs = self._inputs
        holders, starts, ends = np.array(free, np.int64).reshape(-1, 3).T
        alignment, size = inputs.alignment[row], 1 if self._model.fixed.may_shrink[row] else inputs.size[row]
        firsts = -(-starts // alignment) * alignment
        counts = (
            np.maximum((ends - size - firsts) // alignment + 1, 0) * self._may_hold(inputs.flags[row] & _KIND)[holders]
        )
        # With no bytes to go by, or bytes that may have moved, only the start of a range tells anything.
        if self._model.fixed.may_shrink[row] or not self._model.fixed.anchor(row)[1]:
            counts = np.minimum(counts, 1)
        steps, owners = spans(np.zeros_like(counts), counts)
        fits, found = self._fitter.fit(
            np.full(len(steps), row), np.zeros_like(steps), firsts[owners] + steps * alignment
        )
        if not fits.any():
            return None
        self.address[row] = found[fits][0]
        return int(owners[fits][0])

    def _twin_of(self, row: int) -> int | None:
        """What it was folded into, if it is not rather collected."""
        model, inputs = self._model, self._inputs
        if not model.liveness.foldable[row] or (model.fates.collects and not model.fates.needed[row]):
            return None
        rivals = np.flatnonzero(
            model.liveness.foldable & (self.output_section >= 0) & (inputs.size == inputs.size[row])
        )
        fits, _ = self._fitter.fit(np.full(len(rivals), row), np.zeros_like(rivals), self.address[rivals])
        return next(iter(ints(rivals[fits]).tolist()), None)
