"""What a link's inputs and options decide before garbage collection: contests, discards and symbols."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from conformance import constants as c
from conformance.formats.relocations import Relocation
from conformance.formats.symbols import Symbol
from conformance.linkmodel import Drop
from conformance.linkmodel.inputs import Bundle, Inputs, Piece, partial_link_of
from conformance.linkmodel.script import Script
from conformance.linkmodel.tracker import Place, Tracker
from conformance.model.subjects import Link
from conformance.rules.gabi._kinds import DEFINED_FLAGS

# With these, sections are removed or replaced in ways that the model does not follow.
_BEYOND_THE_MODEL = (
    *("discard-section", "orphan-handling", "default-script", "dT", "remap-inputs", "remap-inputs-file"),
    *("start-lib", "enable-non-contiguous-regions", "mri-script", "c", "oformat"),
)


@dataclass(frozen=True, slots=True)
class Reference:
    source: Piece
    relocation: Relocation
    symbol: Symbol
    """The definition that the relocation's symbol stands for."""
    target: Piece

    @property
    def offset(self) -> int:
        return self.symbol.value + self.relocation.addend

    def __str__(self) -> str:
        return f"the word at +{self.relocation.offset:#x} in {self.source}"


class Resolution:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.output = link.output.elf if link.output else None
        self.inputs = Inputs(link)
        self.tracker = Tracker(self.inputs, self.output)
        self.script = Script(link.scripts)
        self.relocatable = link.command.relocatable
        self.collects = self.inputs.option("gc-sections")
        self.via_partial_link = len(self.inputs.commands) > 1
        self.understood = (
            self.script.understood
            and len(link.scripts) >= len(link.command.values("script"))
            and not self.inputs.option(*_BEYOND_THE_MODEL)
            and not any(command.gc_sections or command.values("script") for command in self.inputs.commands[1:])
        )
        self.dropped: dict[Piece, Drop] = {}
        self.optional: set[Piece] = set()
        """No rule says whether they stay, however they are reached."""
        self.disputed: list[Bundle] = []
        """COMDAT groups that linkers may read in different ways."""
        self._redirected = {value.partition("=")[0].strip() for value in link.command.values("wrap", "defsym")}
        self._redirected |= self.script.words
        self._shared = link.command.shared
        keywords = link.command.keywords
        self._bounds_keep_sections = "nostart-stop-gc" in keywords and "start-stop-gc" not in keywords
        self._resolved: dict[str, Symbol | None] = {}
        self._references: dict[Piece, list[Reference]] = {}
        self._hold_contests()
        self._sort_out()
        self.collects_unasked = not self.collects and self._collected_by_default()
        self.collects |= self.collects_unasked

    @property
    def pieces(self) -> list[Piece]:
        return self.inputs.pieces

    @cached_property
    def free_layout(self) -> bool:
        """Whether the linker's own rules place the sections, and not the user's."""
        ordering = ("sort-section", "symbol-ordering-file", "section-ordering-file", "shuffle-sections", "unique")
        return self.understood and not self.script.present and not self.inputs.option(*ordering, "reverse-sections")

    def place(self, piece: Piece | None) -> Place | None:
        return self.tracker.places.get(piece) if piece else None

    def gone(self, piece: Piece) -> bool:
        return piece in self.tracker.gone

    def marked(self, piece: Piece) -> bool:
        return piece in self.tracker.markers

    def label(self, piece: Piece) -> str:
        marker = self.tracker.markers.get(piece)
        return f"{piece} ({marker[1].decode()})" if marker else str(piece)

    def placed(self) -> Iterator[tuple[Piece, Place]]:
        """In input order."""
        return ((piece, place) for piece in self.pieces if (place := self.place(piece)))

    def winner(self, copies: list[Bundle]) -> Bundle:
        """The copy that the linker evidently kept, else the first."""
        for evidence in (self.tracker.places, self.tracker.seen):
            for bundle in copies:
                if any(member in evidence for member in bundle.members):
                    return bundle
        return copies[0]

    def _collected_by_default(self) -> bool:
        """Some linkers collect unless told not to. Only a missing section is worth the probe."""
        forbidden = any(name == "no-gc-sections" for name, _ in self.link.command.items)
        missing = not self.relocatable and not forbidden and any(map(self.is_free, self.tracker.gone))
        return missing and bool(self.link.features("collects-by-default"))

    def _hold_contests(self) -> None:
        nameless = {s for s, copies in self.inputs.contests.items() if any(map(_is_nameless, copies))}
        for signature, copies in self.inputs.contests.items():
            ambiguous = signature in nameless and (len(nameless) > 1 or not all(map(_is_nameless, copies)))
            if ambiguous or any(bundle.group.flags != c.GRP_COMDAT for bundle in copies):
                self.disputed += copies
                self.optional.update(member for bundle in copies for member in bundle.members)
                continue
            winner = self.winner(copies)
            self.dropped |= {m: Drop.COMDAT for bundle in copies if bundle is not winner for m in bundle.members}
            evident = len(copies) == 1 or any(map(self.place, winner.members)) or self._are_alike(copies)
            if not evident or not all(member.settled for member in winner.members):
                self.optional.update(winner.members)

    def _are_alike(self, copies: list[Bundle]) -> bool:
        """Whether it matters not which copy won, or only the first can have: none of the others is there."""
        if all(self.gone(member) for bundle in copies[1:] for member in bundle.members):
            return True
        return self.output is None or len({_outline(bundle) for bundle in copies}) == 1

    def _sort_out(self) -> None:
        stripping = self.inputs.option("strip-all", "strip-debug")
        for piece in self.pieces:
            if piece in self.dropped:
                continue
            scripted = self.script.discards(piece.name)
            if scripted:
                self.dropped[piece] = Drop.SCRIPT
            elif piece.excluded and not self.relocatable and not piece.section.allocated:
                self.dropped[piece] = Drop.EXCLUDED
            elif (
                scripted is None
                or not piece.copied
                or piece.unassigned_type
                or (piece.mergeable and not piece.section.entry_size)
                or piece.has(~DEFINED_FLAGS)
                or (piece.unrecognized and piece.has(c.SHF_OS_NONCONFORMING))
                or (piece.excluded and not self.relocatable)
                or (stripping and not piece.section.allocated)
                or piece.name.startswith(".gnu.linkonce.")
            ):
                self.optional.add(piece)
        # The records of a function that is folded into another may go with it.
        folded = [p for p in self.pieces if p.records and self._may_have_been_folded(p)]
        waiting = [*self.dropped, *self.optional, *folded]
        while waiting:
            piece = waiting.pop()
            for record in piece.records:
                if record not in self.dropped and record not in self.optional:
                    waiting.append(record)
                    if self.dropped.get(piece) is Drop.SCRIPT:
                        self.dropped[record] = Drop.SCRIPT
                    else:
                        self.optional.add(record)

    def definition(self, symbol: Symbol | None) -> Symbol | None:
        """What a symbol resolves to, if that is certain."""
        if symbol is None or symbol.local:
            return symbol
        return self.definition_of(symbol.name)

    def definition_of(self, name: str) -> Symbol | None:
        if name not in self._resolved:
            self._resolved[name] = None if name in self._redirected else self._choose(name)
        return self._resolved[name]

    def _choose(self, name: str) -> Symbol | None:
        homes = [(symbol, self.inputs.home(symbol)) for symbol in self.inputs.definitions.get(name, [])]
        if any(self.lost_contest(home) and self.place(home) for _, home in homes):
            return None  # two copies stayed, which is a fault of its own, and either may be the one that won
        candidates = [symbol for symbol, home in homes if not self.lost_contest(home)]
        strong = [s for s in candidates if s.binding == c.STB_GLOBAL and s.shndx != c.SHN_COMMON]
        if strong:
            home = self.inputs.home(strong[0])
            return strong[0] if home and (home.settled or not home.bundle) else None
        # A library may hold a strong definition, and a common symbol beats a weak one.
        certain = self.inputs.complete and all(symbol.section for symbol in candidates)
        return candidates[0] if candidates and (certain or self._evidently_won(candidates[0])) else None

    def _evidently_won(self, symbol: Symbol) -> bool:
        place, found = self.place(self.inputs.home(symbol)), self.tracker.output_symbols.get(symbol.name, [])
        return bool(place and len(found) == 1 and self.tracker.place_of_symbol(found[0], symbol.value) == place)

    def lost_contest(self, piece: Piece | None) -> bool:
        return piece is not None and self.dropped.get(piece) is Drop.COMDAT

    def references(self, piece: Piece) -> list[Reference]:
        """Those whose target is certain."""
        if piece not in self._references:
            found = self._references[piece] = []
            for relocation in piece.relocations:
                symbol = self.definition(relocation.symbol)
                target = self.inputs.home(symbol)
                if symbol and target and not (relocation.form and relocation.form.kind == "none"):
                    found.append(Reference(piece, relocation, symbol, target))
        return self._references[piece]

    def enclosed_name(self, name: str) -> str:
        """The X of a `__start_X` or `__stop_X` that is the linker's to define; else nothing."""
        own = name in self.inputs.definitions or name in self._redirected
        return name[2:].partition("_")[2] if name.startswith(("__start_", "__stop_")) and not own else ""

    def enclosed_names(self, piece: Piece) -> set[str]:
        names = {r.symbol.name for r in piece.relocations if r.symbol and not r.symbol.defined}
        return set(map(self.enclosed_name, names)) - {""}

    def holds_plain_words(self, piece: Piece) -> bool:
        """In real code, even a data relocation may be part of a sequence that the linker rewrites."""
        return not piece.section.executable or all(relocation.form for relocation in piece.relocations)

    def is_plain(self, reference: Reference) -> bool:
        """Whether the word means the definition's own address: no thread-local offset, PLT entry or interposer."""
        symbol = reference.symbol
        if symbol.type in (c.STT_TLS, c.STT_GNU_IFUNC) or reference.target.has(c.SHF_TLS):
            return False
        return symbol.local or not self._shared

    def is_free(self, piece: Piece) -> bool:
        """Whether only garbage collection decides its fate."""
        return piece not in self.dropped and piece not in self.optional

    def is_redirected(self, name: str) -> bool:
        return name in self._redirected

    @cached_property
    def referred_to(self) -> set[Piece]:
        """By a relocation of any kind in another section, other than one of its own records."""
        pairs = ((p, self.inputs.home(r.symbol)) for p in self.pieces for r in p.relocations)
        return {target for piece, target in pairs if target and target not in (piece, piece.describes)}

    @cached_property
    def needs_every_definition(self) -> bool:
        lenient = ("shared", "noinhibit-exec", "unresolved-symbols", "warn-unresolved-symbols")
        return self.inputs.complete and not self.inputs.option(*lenient) and "undefs" not in self.link.command.keywords

    def _may_have_been_folded(self, piece: Piece) -> bool:
        unplaced = not self.place(piece) and not self.gone(piece)
        return bool(self.output) and unplaced and self.tracker.may_be_folded(piece)

    def removal(self, drop: Drop) -> Iterator[tuple[Piece, Place | None]]:
        """Each section that had to go for that reason and whose fate is known, with its place if it stayed."""
        for piece, why in self.dropped.items():
            if why is drop and (self.gone(piece) or self.place(piece)):
                yield piece, self.place(piece)

    @cached_property
    def partial_links(self) -> list[Link]:
        return [maker for file in self.link.inputs if (maker := partial_link_of(file))]


def _is_nameless(bundle: Bundle) -> bool:
    return not (bundle.group.signature_symbol and bundle.group.signature_symbol.name)


def _outline(bundle: Bundle) -> tuple[object, ...]:
    return tuple((m.name, m.section.flags, m.section.size, m.data) for m in bundle.members if not m.is_debug)
