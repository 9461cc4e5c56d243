"""Finds input sections in the output, with no help from the linker.

A marker such as `<KEEP-ME>` is tried first, then the section's symbols, then its contents. Whatever
these cannot decide stays undecided.
"""

import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from conformance import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.symbols import Symbol, symbols_in
from conformance.linkmodel.inputs import Inputs, Piece
from conformance.linkmodel.search import MOST_HITS, WIDTHS, find_all
from conformance.model.subjects import File
from conformance.rules.gabi._kinds import is_debug

_MARKER = re.compile(rb"<[A-Z][A-Z0-9_.-]{1,60}>")
_MARKER_WITHIN = 32
_LARGEST_MARKED_DEBUG_SECTION = 4096
_CONVINCING = 16
"""So many equal bytes are no accident."""
_SUGGESTIVE = 8
_MOST_PLACES_TRIED = 32
_RELAXATION_REACH = 16
"""How far from a relocation a linker may rewrite instructions."""
_LINKER_TABLES = (c.SHT_SYMTAB, c.SHT_DYNSYM, c.SHT_STRTAB, c.SHT_REL, c.SHT_RELA, c.SHT_GROUP)
_STRIPPING = ("strip-all", "discard-all", "x", "retain-symbols-file")


@dataclass(frozen=True, slots=True)
class Place:
    section: Section
    offset: int
    """Of the piece's first byte. In a mergeable section only the first element is there."""

    @property
    def address(self) -> int:
        return self.section.address + self.offset

    def __str__(self) -> str:
        return f"{self.section.name}+{self.offset:#x}"


class Tracker:
    def __init__(self, inputs: Inputs, output: Elf | None) -> None:
        self.places: dict[Piece, Place] = {}
        """Where the evidence can be no other section's."""
        self.seen: set[Piece] = set()
        """Those, and the pieces that are there unless an identical one is."""
        self.gone: set[Piece] = set()
        self.written: Counter[bytes] = Counter()
        """How often the inputs hold each marker."""
        self.occurrences: Counter[bytes] = Counter()
        """How often the output does."""
        self._inputs = inputs
        self._output = output
        self._folds = any(command.icf for command in inputs.commands)
        self._data: dict[Section, bytes] = {}
        self._runs: dict[Piece, list[tuple[int, int]]] = {}
        self.markers = {piece: found for piece in inputs.pieces if (found := self._marker(piece))}
        if output is None or not output.sections:
            return
        self._followed = [p for p in inputs.pieces if p in self.markers or self._worth_following(p)]
        rest = self._by_markers()
        rest = [piece for piece in rest if not self._by_symbols(piece)]
        self._by_contents(rest)

    def data(self, section: Section) -> bytes:
        """The expanded contents of an output section."""
        if section not in self._data:
            assert self._output is not None
            self._data[section] = self._output.data(section)
        return self._data[section]

    def matches(self, piece: Piece, place: Place) -> bool:
        """Whether every byte that no relocation touches is there."""
        data, at = self.data(place.section), place.offset
        return at >= 0 and all(
            data[at + start : at + end] == piece.data[start:end] for start, end in self._fixed(piece)
        )

    @cached_property
    def output_symbols(self) -> dict[str, list[Symbol]]:
        """Those defined in a section, by name without version."""
        named: dict[str, list[Symbol]] = {}
        if self._output:
            for table in self._output.sections_of_type(c.SHT_SYMTAB) or self._output.sections_of_type(c.SHT_DYNSYM):
                for symbol in symbols_in(self._output, table):
                    if symbol.name and symbol.section:
                        named.setdefault(symbol.name.partition("@")[0], []).append(symbol)
        return named

    @cached_property
    def name_counts(self) -> Counter[str]:
        return Counter(symbol.name for piece in self._inputs.pieces for symbol in piece.symbols)

    def is_verbatim(self, piece: Piece) -> bool:
        """Elsewhere than on x86, linkers shorten code, swap its bytes or patch errata, with no relocation in sight."""
        if not piece.section.executable or (piece in self.markers and all(r.form for r in piece.relocations)):
            return True
        return piece.elf.machine in (c.EM_386, c.EM_X86_64) and not piece.elf.section(".note.GNU-split-stack")

    def _worth_following(self, piece: Piece) -> bool:
        if not piece.copied or not piece.section.size:
            return False
        if piece.has(c.SHF_GNU_RETAIN):
            return True
        return not piece.mergeable and (piece.section.allocated or piece.is_note or piece.unrecognized)

    def _marker(self, piece: Piece) -> tuple[int, bytes] | None:
        """Its offset and text. A library that we cannot see might hold the same text, so then there are none."""
        section = piece.section
        if not self._inputs.complete or not piece.copied or not section.has_bytes:
            return None
        if piece.is_debug and section.size > _LARGEST_MARKED_DEBUG_SECTION:
            return None
        found = _MARKER.search(piece.data, 0, _MARKER_WITHIN + 64)
        # Machine code is full of short accidental matches.
        if not found or found.start() > _MARKER_WITHIN or (section.executable and found.start() and len(found[0]) < 6):
            return None
        fixed = any(start <= found.start() and found.end() <= end for start, end in self._fixed(piece))
        return (found.start(), found[0]) if fixed else None

    def _fixed(self, piece: Piece) -> list[tuple[int, int]]:
        """The ranges that the linker must copy unchanged."""
        if piece not in self._runs:
            size = piece.element_end(0) if piece.mergeable else len(piece.data)
            # One linker turns an unused endbr64 into a nop.
            holes = [(0, 4)] if piece.section.executable and piece.data.startswith(b"\xf3\x0f\x1e") else []
            for relocation in piece.relocations:
                at, form = relocation.offset, relocation.form
                holes.append((at, at + form.width) if form else (at - _RELAXATION_REACH, at + _RELAXATION_REACH))
            runs, start = [], 0
            for low, high in [*sorted(holes), (size, size)]:
                if min(low, size) > start:
                    runs.append((start, min(low, size)))
                start = max(start, high)
            self._runs[piece] = runs
        return self._runs[piece]

    @cached_property
    def _searched(self) -> tuple[bytes, list[int], list[Section]]:
        """The output's sections end to end, with where each starts. Stale bytes between sections do not count."""
        assert self._output is not None
        with_debug = any(piece.is_debug for piece in self._followed)
        sections = [s for s in self._output.sections if s.has_bytes and s.size and s.type not in _LINKER_TABLES]
        sections = [s for s in sections if with_debug or not is_debug(s)]
        starts = [0]
        for section in sections:
            starts.append(starts[-1] + len(self.data(section)))
        return b"".join(map(self.data, sections)), starts, sections

    def _place(self, hit: int, lead: int) -> Place:
        _, starts, sections = self._searched
        index = bisect_right(starts, hit) - 1
        return Place(sections[index], hit - starts[index] - lead)

    def _by_markers(self) -> list[Piece]:
        """Returns the pieces that it leaves undecided."""
        if not self.markers:
            return self._followed
        holders = [p for p in self._inputs.pieces if p.section.has_bytes and (p in self.markers or not p.is_debug)]
        self.written.update(text for piece in holders for text in _MARKER.findall(piece.data))
        hits: dict[bytes, int] = {}
        for found in _MARKER.finditer(self._searched[0]):
            hits.setdefault(found[0], found.start())
            self.occurrences[found[0]] += 1
        rest = []
        for piece in self._followed:
            lead, text = self.markers.get(piece, (0, b""))
            if text and text not in hits:
                self.gone.add(piece)
            elif text and self.written[text] == 1:
                self.seen.add(piece)
                self.places[piece] = self._place(hits[text], lead)
            else:
                rest.append(piece)
        return rest

    def _by_symbols(self, piece: Piece) -> bool:
        comparable = piece.section.has_bytes and self.is_verbatim(piece)
        matching: dict[Place, bool] = {}
        convincing = comparable and sum(end - start for start, end in self._fixed(piece)) >= _CONVINCING
        for symbol in _lasting_symbols(piece):
            candidates = self.output_symbols.get(symbol.name, [])
            for candidate in candidates[:MOST_HITS]:
                place = self.place_of_symbol(candidate, symbol.value)
                if place and place not in matching and len(matching) < _MOST_PLACES_TRIED:
                    matching[place] = not comparable or self.matches(piece, place)
                if not place or not matching.get(place):
                    continue
                self.seen.add(piece)
                if len(candidates) == 1 and self._only_its_own(piece, symbol, convincing):
                    self.places[piece] = place
                    return True
        return piece in self.seen

    def place_of_symbol(self, symbol: Symbol, lead: int) -> Place | None:
        section, output = symbol.section, self._output
        assert section is not None
        assert output is not None
        value = symbol.value
        if symbol.type == c.STT_TLS and output.linked:
            value += next((segment.address for segment in output.segments_of_type(c.PT_TLS)), 0)
        offset = value - lead - (0 if output.relocatable else section.address)
        return Place(section, offset) if 0 <= offset <= section.size else None

    def _only_its_own(self, piece: Piece, symbol: Symbol, convincing: bool) -> bool:
        if self.name_counts[symbol.name] > 1 or self.may_be_folded(piece) or piece.mergeable:
            return False
        if self._inputs.complete or (symbol.binding == c.STB_GLOBAL and piece.settled):
            return True
        contested = bool(piece.bundle) or not symbol.local
        if contested and not (piece.settled and piece.bundle):
            return False
        return contested or convincing

    def may_be_folded(self, piece: Piece) -> bool:
        read_only = not piece.section.writable or piece.name.startswith(".data.rel.ro")
        return read_only and self._folds

    def _by_contents(self, pieces: list[Piece]) -> None:
        anchors = {piece: anchor for piece in pieces if (anchor := self._anchor(piece))}
        hits = find_all(self._searched[0], (text for _, text in anchors.values())) if anchors else {}
        candidates: dict[Piece, Place] = {}
        for piece in pieces:
            lead, text = anchors.get(piece, (0, b""))
            found = hits.get(text, [])
            whole = [place for hit in found if self.matches(piece, place := self._place(hit, lead))]
            if text and not whole and len(found) < MOST_HITS:
                self.gone.add(piece)
            elif len(text) >= _CONVINCING and len(found) == 1:
                candidates[piece] = whole[0]
            elif self._symbols_vanished(piece):
                self.gone.add(piece)
            elif whole and (len(text) >= _SUGGESTIVE or piece in self.markers):
                self.seen.add(piece)
        self._claim(candidates, anchors)

    def _claim(self, candidates: dict[Piece, Place], anchors: dict[Piece, tuple[int, bytes]]) -> None:
        """Contents place a piece only if no other input, seen or unseen, could have brought them."""
        written: dict[bytes, list[int]] = {}
        if candidates and self._inputs.complete:
            everything = b"".join(p.data for p in self._inputs.pieces if not p.is_debug or p in self.markers)
            written = find_all(everything, (anchors[piece][1] for piece in candidates))
        for piece, place in candidates.items():
            if len(written.get(anchors[piece][1], [])) == 1:
                self.places[piece] = place
            (self.gone if piece not in self.places and self._symbols_vanished(piece) else self.seen).add(piece)

    def _anchor(self, piece: Piece) -> tuple[int, bytes] | None:
        """The offset and bytes of a window in the longest fixed range; from its middle, past any prologue."""
        if not piece.section.has_bytes or not self.is_verbatim(piece):
            return None
        start, end = max(self._fixed(piece), key=lambda run: run[1] - run[0], default=(0, 0))
        width = next((width for width in WIDTHS if width <= end - start), 0)
        start += (end - start - width) // 2
        text = piece.data[start : start + width]
        # Zeros may turn into SHT_NOBITS.
        return (start, text) if text.strip(b"\0") else None

    def _symbols_vanished(self, piece: Piece) -> bool:
        if self.may_be_folded(piece) or piece.mergeable or not piece.section.allocated:
            return False
        # GNU ld lists no local symbols of an object from which it takes no bytes.
        if not piece.section.has_bytes and piece.file not in self._files_with_bytes_kept:
            return any(not s.local for s in _lasting_symbols(piece)) and self._none_listed(piece)
        return self._none_listed(piece)

    @cached_property
    def _files_with_bytes_kept(self) -> set[File]:
        return {
            piece.file
            for piece in self._inputs.pieces
            if piece.section.has_bytes and (piece in self.places or any(map(self._only_it_explains, piece.symbols)))
        }

    def _only_it_explains(self, symbol: Symbol) -> bool:
        return (
            symbol.binding == c.STB_GLOBAL and self.name_counts[symbol.name] == 1 and symbol.name in self.output_symbols
        )

    def _none_listed(self, piece: Piece) -> bool:
        telling = [s for s in _lasting_symbols(piece) if (s.local or bool(s.visibility)) in self._kinds_of_symbol_kept]
        return bool(telling) and not any(s.name in self.output_symbols for s in _lasting_symbols(piece))

    @cached_property
    def _kinds_of_symbol_kept(self) -> set[bool]:
        """True if the output's symbol table evidently lists local symbols, and False if it lists globals."""
        assert self._output is not None
        if self._inputs.option(*_STRIPPING) or not self._output.sections_of_type(c.SHT_SYMTAB):
            return set()
        kept = [s for p in self._inputs.pieces for s in _lasting_symbols(p) if s.name in self.output_symbols]
        kinds = {symbol.local for symbol in kept}
        # A version script can make any global local.
        return kinds if True in kinds or not self._inputs.option("version-script", "exclude-libs") else set()


def _lasting_symbols(piece: Piece) -> list[Symbol]:
    """Not assembler temporaries, mapping symbols or versioned names."""
    return [s for s in piece.symbols if not s.name.startswith((".L", "..", "_.L_", "L0", "$")) and "@" not in s.name]
