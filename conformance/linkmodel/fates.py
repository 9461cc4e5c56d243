"""Which input sections had to reach the output.

A section that is neither needed nor dropped may go either way: no linker is bound to collect anything.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from conformance import constants as c
from conformance.formats.relocations import Relocation
from conformance.formats.symbols import Symbol
from conformance.linkmodel import Drop, Need
from conformance.linkmodel.inputs import Bundle, Piece
from conformance.linkmodel.resolution import Resolution
from conformance.model.finding import Findings, fail, not_checked, ok

_ASSUME_NO_COLLECTION = (Need.REACHED, Need.UNKNOWN, Need.PLAIN_GROUP)
_EXPORT_LIMITS = ("version-script", "exclude-libs", "dynamic-list", "retain-symbols-file")


@dataclass(frozen=True, slots=True)
class Reason:
    need: Need
    why: str
    """A phrase that follows the section's name, with `{}` for `other`."""
    other: object = None

    def __str__(self) -> str:
        return self.why.format(self.other)


class LinkModel(Resolution):
    @cached_property
    def needed(self) -> dict[Piece, Reason]:
        """The search stops at a lost section, so that what only it needed is no second finding."""
        needed: dict[Piece, Reason] = {}
        enclosed: set[str] = set()
        expanded: set[Bundle] = set()
        waiting = deque(self._roots() if self.understood else ())
        while waiting:
            piece, reason = waiting.popleft()
            if piece in needed or piece in self.dropped or piece in self.optional:
                continue
            needed[piece] = reason
            if self.collects and not self.gone(piece):
                waiting.extend(self._demands(piece, enclosed, expanded))
        return needed

    def _roots(self) -> Iterator[tuple[Piece, Reason]]:
        for piece in self.pieces:
            # A retained record of a dead section is a contradiction: GNU ld drops it, and LLD refuses the link.
            if piece.retained and not (piece.describes and self.collects):
                yield piece, Reason(Need.RETAINED, "has SHF_GNU_RETAIN")
        for piece in self.pieces:
            unattached = not piece.bundle and not piece.has(c.SHF_LINK_ORDER)
            if piece.is_note and not self.script.present and (unattached or not self.collects):
                yield piece, Reason(Need.NOTE, "is a note" + " outside any group" * unattached)
            elif not self.collects:
                yield piece, _uncollected(piece)
            elif piece.is_array and unattached and not self.script.present and not self.relocatable:
                yield piece, Reason(Need.REACHED, "lists constructors or destructors")
        for name, role in self._root_symbols() if self.collects else ():
            if (home := self.inputs.home(self.definition_of(name) or self._plain_definition(name))) is not None:
                yield home, Reason(Need.REACHED, "defines {}", f"{role} {name}")

    def _plain_definition(self, name: str) -> Symbol | None:
        """ENTRY(name) mentions a symbol without assigning it."""
        return self._choose(name) if name == self.script.entry else None

    def _root_symbols(self) -> Iterator[tuple[str, str]]:
        command = self.link.command
        if command.last("entry") or not (self.relocatable or command.shared):
            yield command.last("entry") or self.script.entry or command.entry, "the entry point"
        yield from ((name, "the required symbol") for name in command.values("undefined", "require-defined"))
        if command.shared and not self.script.present and not self.inputs.option(*_EXPORT_LIMITS):
            # Any mention of a symbol can hide it, and we cannot see those in libraries.
            hidden = self.inputs.hidden_names
            for name in self.inputs.definitions if self.inputs.complete else ():
                if name not in hidden and "@" not in name:
                    yield name, "the exported symbol"

    def _demands(self, piece: Piece, enclosed: set[str], expanded: set[Bundle]) -> Iterator[tuple[Piece, Reason]]:
        """What a live section keeps alive."""
        if piece.section.allocated and not self._may_be_a_copy(piece):
            need = Need.NOTE if piece.is_note else Need.REACHED
            for target in dict.fromkeys(reference.target for reference in self.references(piece)):
                if target is not piece.describes and not target.mergeable and target.section.allocated:
                    yield target, Reason(need, "is referred to by the live {}", piece)
            if self._bounds_keep_sections:
                for name in sorted(self.enclosed_names(piece) - enclosed):
                    enclosed.add(name)
                    members = [m for m in self.inputs.by_name.get(name, []) if m.has_c_name and m.section.allocated]
                    for member in members:
                        if not member.bundle and not member.has(c.SHF_LINK_ORDER) and not member.mergeable:
                            yield member, Reason(Need.START_STOP, "is enclosed by bounds that {} uses", piece)
        if self._may_have_been_folded(piece):
            return
        for record in piece.records:
            if not record.mergeable:
                yield record, Reason(Need.LINK_ORDER, "describes the live {}", piece)
        if piece.describes:
            yield piece.describes, Reason(Need.LINK_ORDER, "is described by the live {}", piece)
        if piece.bundle and piece.bundle not in expanded:
            expanded.add(piece.bundle)
            for member in piece.bundle.members:
                if not member.mergeable and not member.is_debug and not member.describes:
                    yield member, Reason(Need.GROUP, "is in one group with the live {}", piece)

    def uses_of_dropped(self, drop: Drop) -> Iterator[tuple[Piece, Symbol, Relocation]]:
        """The references from live loaded sections to symbols that only dropped sections define."""
        for piece in self.needed if drop in self.dropped.values() and not self.relocatable else ():
            if not piece.section.allocated or self._may_be_a_copy(piece) or (self.output and not self.place(piece)):
                continue
            for relocation in piece.relocations:
                symbol = relocation.symbol
                if not symbol or self.is_redirected(symbol.name) or (relocation.form and not relocation.form.width):
                    continue
                homes = map(
                    self.inputs.home, [symbol] if symbol.local else self.inputs.definitions.get(symbol.name, [])
                )
                fates = [
                    home and self.dropped.get(home) is drop and (not self.output or self.gone(home)) for home in homes
                ]
                if fates and all(fates):
                    yield piece, symbol, relocation

    def _may_be_a_copy(self, piece: Piece) -> bool:
        """Another COMDAT copy, with references of its own, may be the one in the output."""
        return bool(self.output and piece.bundle and len(piece.bundle.copies) > 1 and not self.place(piece))

    def owner(self, piece: Piece) -> Need | None:
        """Which rule answers for a needed section."""
        reason = self.needed.get(piece)
        if reason is None:
            return None
        if piece.has(c.SHF_COMPRESSED):
            return Need.COMPRESSED
        # Whether a reached record revives its dead target is only a "should", and linkers differ.
        if piece.describes and reason.need is Need.REACHED and self.collects and self.gone(piece.describes):
            return Need.LINK_ORDER
        return Need.UNKNOWN if piece.unknown_type and reason.need is Need.REACHED else reason.need

    def survival(self, need: Need) -> Findings:
        """The verdict on each section that one rule answers for."""
        if self.collects_unasked and self.tracker.markers and need in _ASSUME_NO_COLLECTION:
            advice = "the linker collects garbage without being asked; add --no-gc-sections to its command"
            yield not_checked(advice, cause="collects-by-default")
        for piece, reason in self.needed.items():
            if self.owner(piece) is not need:
                continue
            if self.gone(piece):
                yield fail(f"{self.label(piece)} {reason}, but is not in the output", cause="lost")
            elif piece in self.tracker.seen:
                yield ok()


def _uncollected(piece: Piece) -> Reason:
    if piece.excluded:
        return Reason(Need.EXCLUDED, "has SHF_EXCLUDE, which is meant for the final link")
    if piece.bundle and not piece.bundle.group.comdat:
        return Reason(Need.PLAIN_GROUP, "is in a group without GRP_COMDAT")
    return Reason(Need.REACHED, "is an input of a link without --gc-sections")
