"""Finds input sections in the output, with no help from the linker.

A marker is tried first, then the section's symbols, then its contents. Whatever these cannot decide stays undecided.
"""

from functools import cached_property

import numpy as np

from conformance import constants as c
from conformance.formats.section_kinds import is_debug
from conformance.linkmodel.arrays import Index, Ints, Mask, at, first_by, ints, joined, mask_of, nones, numbered
from conformance.linkmodel.fixed import FixedBytes
from conformance.linkmodel.inputs import Inputs
from conformance.linkmodel.markers import Markers
from conformance.linkmodel.output import Output
from conformance.linkmodel.search import MOST_HITS, find_all

_CONVINCING = 16
"""So many equal bytes are no accident."""
_SUGGESTIVE = 8
_LINKER_TABLES = (c.SHT_SYMTAB, c.SHT_DYNSYM, c.SHT_STRTAB, c.SHT_GROUP, *c.RELOCATION_TABLES)
_STRIPPING = ("strip-all", "discard-all", "x", "retain-symbols-file")
_TEMPORARY = (".L", "..", "_.L_", "L0", "$")


class Placement:
    def __init__(self, inputs: Inputs, output: Output | None) -> None:
        self._inputs = inputs
        self.home, self.address = nones(len(inputs)), nones(len(inputs))
        """The output section, and the address of the first byte. Of a mergeable section only that is known."""
        self.placed = mask_of([], len(inputs))
        """The evidence for that address can be no other section's."""
        self.seen = mask_of([], len(inputs))
        """Those, and the sections that are there unless an identical one is."""
        self.gone = mask_of([], len(inputs))
        self.marked = mask_of([], len(inputs))
        read_only = ~inputs.has(c.SHF_WRITE) | inputs.prefixed(".data.rel.ro")
        self.foldable = read_only & any(command.icf for command in inputs.commands)
        self.markers: Markers | None = None
        if output is None or not output.sections:
            return
        self._output = output
        self.fixed = FixedBytes(inputs, output)
        self.markers = Markers(inputs, self.fixed)
        self.marked[list(self.markers.of)] = True
        self.fixed.verbatim |= self.marked & self.fixed.only_plain_words
        worthy = ~inputs.mergeable & (inputs.allocated | inputs.is_note | inputs.unrecognized)
        self._followed = self.marked | (inputs.copied & (inputs.size != 0) & (worthy | inputs.has(c.SHF_GNU_RETAIN)))
        self.holds_inputs = ~np.isin(output.type, _LINKER_TABLES)
        self._searched = self.holds_inputs.copy()
        if not (self._followed & inputs.is_debug).any():
            self._searched &= [not is_debug(section) for section in output.sections]
        self._by_markers(self.markers)
        self._by_symbols(np.flatnonzero(self._is_tried_first()))
        if inputs.complete:
            self.by_contents(self._open)
        else:
            # Of the many copies in libraries, the later ones matter only if the first is not there.
            kept = mask_of(inputs.first_copy[inputs.group[self.seen & inputs.has_copies]], len(inputs.first_copy))
            self._by_symbols(np.flatnonzero(~self._is_tried_first() & ~at(kept[inputs.first_copy], inputs.group)))

    def _is_tried_first(self) -> Mask:
        inputs = self._inputs
        is_first = inputs.first_copy == np.arange(len(inputs.first_copy))
        holds: Mask = at(is_first, inputs.group, True) | inputs.settled
        return holds

    @property
    def _open(self) -> Mask:
        undecided: Mask = self._followed & ~self.seen & ~self.gone
        return undecided

    @cached_property
    def name_counts(self) -> Ints:
        """How many symbols in input sections have each name."""
        inputs = self._inputs
        names = inputs.symbols.name[inputs.is_label & (inputs.symbol_home >= 0)]
        return np.bincount(names, minlength=len(inputs.names))

    @cached_property
    def listed(self) -> Ints:
        """How many symbols in output sections have each name."""
        symbols = self._output.symbols
        return np.bincount(symbols.name[symbols.header >= 0], minlength=len(self._inputs.names))

    @cached_property
    def lasting(self) -> Ints:
        """The symbols in sections, but for assembler temporaries, mapping symbols and versioned names."""
        inputs = self._inputs
        lasts = ~inputs.names.starting(*_TEMPORARY)
        lasts[[number for number, name in enumerate(inputs.names.texts) if "@" in name]] = False
        return np.flatnonzero(inputs.is_label & (inputs.symbol_home >= 0) & lasts[inputs.symbols.name])

    def _note(self, rows: Ints, homes: Ints, addresses: Ints) -> None:
        self.home[rows], self.address[rows] = homes, addresses

    def _by_markers(self, markers: Markers) -> None:
        markers.search(self._output, self._searched)
        for row, (offset, text) in markers.of.items():
            if text not in markers.found:
                self.gone[row] = True
            elif markers.written[text] == 1:
                homes, addresses = self._output.locate_bytes(markers.found[text][:1])
                self._note(ints([row]), homes, addresses - offset)
                self.seen[row] = self.placed[row] = True

    def _by_symbols(self, tried: Ints) -> None:
        inputs, output = self._inputs, self._output
        names = inputs.symbols.name
        symbols = self.lasting[(self._open & mask_of(tried, len(inputs)))[inputs.symbol_home[self.lasting]]]
        symbols = symbols[self.listed[names[symbols]] <= MOST_HITS]
        there, owners = Index(np.where(output.symbols.header >= 0, output.symbols.name, 0)).join(names[symbols])
        symbols, homes = symbols[owners], output.symbols.header[there]
        rows, addresses = inputs.symbol_home[symbols], output.symbol_address[there] - inputs.symbols.value[symbols]
        offsets = addresses - output.base[homes]
        fits = (offsets >= 0) & (offsets <= output.size[homes])
        compared = np.flatnonzero(fits & self.fixed.verbatim[rows])
        # The symbols of a section nearly always agree, so its bytes are compared once.
        first, which = numbered(rows[compared], offsets[compared])
        once = compared[first]
        fits[compared] = self.fixed.match(rows[once], homes[once], addresses[once])[which]
        self.seen[rows[fits]] = True
        single = fits & (self.listed[names[symbols]] == 1) & ~inputs.mergeable[rows]
        own = single & self._only_their_own(symbols, single)
        self.placed[rows[own]] = True
        for evidence in (single & ~inputs.symbols.local[symbols], own):
            best = first_by(rows[evidence], np.flatnonzero(evidence), len(inputs))
            best = best[best >= 0]
            self._note(rows[best], homes[best], addresses[best])

    def _only_their_own(self, symbols: Ints, asked: Mask) -> Mask:
        """Whether the output's one symbol of each name can only be this one."""
        inputs = self._inputs
        rows = inputs.symbol_home[symbols]
        unique: Mask = self.name_counts[inputs.symbols.name[symbols]] == 1
        if inputs.complete:
            return unique
        grouped = inputs.group[rows] >= 0
        own = np.where(grouped, inputs.settled[rows], inputs.symbols.binding[symbols] == c.STB_GLOBAL)
        lone = np.flatnonzero(asked & unique & ~grouped & inputs.symbols.local[symbols] & self.fixed.verbatim[rows])
        convincing = {row: self.fixed.of(row).count(0xFF) >= _CONVINCING for row in set(rows[lone].tolist())}
        own[lone] = [convincing[row] for row in rows[lone].tolist()]
        unique &= own
        return unique

    def by_contents(self, asked: Mask) -> None:
        """With libraries, this can only show that a section is gone. So it then waits for what the proof leaves."""
        inputs, output = self._inputs, self._output
        if not (rows := np.flatnonzero(self._open & asked).tolist()):
            return
        anchors = {row: self.fixed.anchor(row) if self.fixed.verbatim[row] else (0, b"") for row in rows}
        hits = find_all(output.data, (text for _, text in anchors.values() if text))
        vanished, unique = self._symbols_vanished(), []
        for row, (offset, text) in anchors.items():
            homes, addresses = output.locate_bytes(hits.get(text, []))
            whole = self._searched[homes] & self.fixed.match(np.full(len(homes), row), homes, addresses - offset)
            if text and not whole.any() and len(homes) < MOST_HITS:
                self.gone[row] = True
            elif len(text) >= _CONVINCING and self._searched[homes].sum() == 1:
                self._note(ints([row]), homes[whole], addresses[whole] - offset)
                unique.append(row)
            elif vanished[row]:
                self.gone[row] = True
            else:
                self.seen[row] = whole.any() and (len(text) >= _SUGGESTIVE or self.marked[row])
        # Contents place a section only if no other input, seen or unseen, could have brought them.
        if unique and inputs.complete:
            sources = np.flatnonzero(~inputs.is_debug | self.marked)
            everything = joined(inputs.data, inputs.start[sources], np.diff(inputs.start)[sources])
            written = find_all(everything, (anchors[row][1] for row in unique))
            self.placed[unique] = [len(written[anchors[row][1]]) == 1 for row in unique]
        self.gone[unique] = ~self.placed[unique] & vanished[unique]
        self.seen[unique] = ~self.gone[unique]

    def _symbols_vanished(self) -> Mask:
        """The sections none of whose symbols is in a table that lists their like."""
        inputs, symbols = self._inputs, self.lasting
        rows, local = inputs.symbol_home[symbols], inputs.symbols.local[symbols]
        listed = self.listed[inputs.symbols.name[symbols]] > 0
        lists_locals, lists_globals = (listed & local).any(), (listed & ~local).any()
        # A version script can make any global local.
        unclear = not lists_locals and inputs.option("version-script", "exclude-libs")
        if unclear or inputs.option(*_STRIPPING) or not self._output.lists_symbols:
            return mask_of([], len(inputs))
        telling = np.where(local | (inputs.symbols.visibility[symbols] != 0), lists_locals, lists_globals)
        vanished = mask_of(rows[telling], len(inputs)) & ~mask_of(rows[listed], len(inputs))
        # GNU ld lists no local symbols of an object from which it takes no bytes.
        sole = (inputs.symbols.binding[symbols] == c.STB_GLOBAL) & (self.name_counts[inputs.symbols.name[symbols]] == 1)
        kept = inputs.has_bytes & (self.placed | mask_of(rows[sole & listed], len(inputs)))
        gave_bytes = at(mask_of(inputs.file[kept], len(inputs.files)), inputs.file)
        vanished &= inputs.has_bytes | gave_bytes | mask_of(rows[~local], len(inputs))
        return np.logical_and(vanished, inputs.allocated & ~self.foldable & ~inputs.mergeable)
