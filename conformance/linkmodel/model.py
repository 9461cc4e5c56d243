"""What rules ask of a link: above all `locate`."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np

from conformance import constants as c
from conformance.formats.elf import Section
from conformance.formats.memo import memoised
from conformance.formats.symbols import Symbol
from conformance.linkmodel.arrays import Ints, Mask, at, ints, mask_of, signed
from conformance.linkmodel.fates import Fates, Need
from conformance.linkmodel.inputs import InputSection
from conformance.linkmodel.output import Place
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.resolution import Drop, Resolution
from conformance.model.finding import Findings
from conformance.model.subjects import File, Link

_ORDERING = ("sort-section", "symbol-ordering-file", "section-ordering-file", "shuffle-sections", "reverse-sections")
_LENIENT = ("shared", "noinhibit-exec", "unresolved-symbols", "warn-unresolved-symbols")


@dataclass(frozen=True)
class Placed:
    place: Place
    certain: bool
    """If not, the bytes there are right, but may have come from a copy in another object."""
    relocatable: bool

    @property
    def position(self) -> tuple[Section | None, int]:
        """As decoders give it: an address, or a section and offset in an object."""
        return (self.place.section, self.place.offset) if self.relocatable else (None, self.place.address)


@dataclass(frozen=True)
class Gone:
    drop: Drop | None
    """Why it had to go, if it had to."""


@dataclass(frozen=True)
class Unknown:
    reason: str


class LinkModel(Resolution):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self.fates = Fates(self)
        self.proof: Proof | None = None
        """None if there is no output that the inputs can be held against."""
        if (
            self.output
            and self.output.sections
            and link.output
            and self.inputs.is_like(link.output)
            and len(self.inputs)
        ):
            self.proof = Proof(self, self.output, self.fates.reached)
            self._look_for_the_rest(self.proof)

    def _look_for_the_rest(self, proof: Proof) -> None:
        inputs, witness = self.inputs, proof.witness
        if not inputs.complete:
            self.seen |= witness.sure & ~witness.provisional
            outdone = (witness.placed_copy[proof.targets.original] >= 0) & ~inputs.settled
            self.placement.by_contents(~witness.placed & ~outdone & (self.fates.reached | inputs.settled))
            if (self.gone & self.fates.reached).any():
                self.settle_collection()
                self.fates = Fates(self)
        proof.leave_losses_to_their_rules()

    def locate(self, file: File, section: Section | None, offset: int = 0) -> Placed | Gone | Unknown:
        """Where a byte of an input went."""
        if file.partial_link and section and self.output:
            return self._locate_through(model_of(file.partial_link), section, offset)
        found = self.inputs.find(file, section)
        if found is None or self.output is None:
            return Unknown("its section is not among those that the model follows")
        if self.dropped[found] == Drop.COMDAT and not self.placed[found]:
            return Gone(Drop.COMDAT)
        if (proof := self.proof) and proof.witness.sure[found] and not proof.witness.provisional[found]:
            rows = ints([found.__index__()])
            [address] = proof.witness.start[rows] + proof.fitter.moved(
                rows, proof.witness.start[rows], ints([signed(offset)])
            )
            return Placed(self.output.place(proof.witness.home[found], address), True, self.relocatable)
        if self.gone[found]:
            return Gone(Drop(self.dropped[found]) if self.dropped[found] else None)
        if self.placement.home[found] < 0:
            return Unknown("no symbol or contents show where its section went")
        if offset and (found.mergeable or self.placement.fixed.may_shrink[found]):
            return Unknown("the linker may have taken bytes out of its section")
        place = self.output.place(self.placement.home[found], self.placement.address[found] + offset)
        return Placed(place, bool(self.placement.placed[found]), self.relocatable)

    def _locate_through(self, partial: "LinkModel", section: Section, offset: int) -> Placed | Gone | Unknown:
        """For a byte of what `-r` wrote, by the input section that it came from."""
        if partial.output:
            into = partial.output.base[section.index] + offset - partial.placement.address
            holds = (partial.placement.home == section.index) & (into >= 0) & (into < partial.inputs.size)
            for origin in partial.inputs.select(holds & (partial.dropped == 0)):
                return self.locate(origin.file, origin.section, int(into[origin]))
        return Unknown("nothing shows which input of the partial link it came from")

    def locate_symbol(self, file: File, symbol: Symbol, addend: int = 0) -> Placed | Gone | Unknown:
        """The same for the definition that a symbol of an input stands for."""
        if symbol.local:
            return self.locate(file, symbol.section, symbol.value + addend)
        for definition in self.definition[self.inputs.names.numbers([symbol.name])]:
            if definition >= 0 and (home := self.inputs.get(self.inputs.symbol_home[definition])):
                return self.locate(home.file, home.section, int(self.inputs.symbols.value[definition]) + addend)
        return Unknown(f"which definition of {symbol} prevails is not certain")

    def place(self, section: InputSection | None) -> Place | None:
        """That of a section which has one of its own."""
        if section is None or self.output is None or not self.placed[section]:
            return None
        return self.output.place(self.placement.home[section], self.placement.address[section])

    def places(self, which: Mask) -> Iterator[tuple[InputSection, Place]]:
        """In input order."""
        return ((one, place) for one in self.inputs.select(which & self.placed) if (place := self.place(one)))

    def matches(self, section: InputSection, place: Place) -> bool:
        """Whether every byte that no relocation touches is there."""
        assert self.output is not None
        row, home = ints([section.__index__()]), ints([place.section.index])
        return bool(self.placement.fixed.match(row, home, self.output.base[home] + place.offset)[0])

    @cached_property
    def holds_plain_words(self) -> Mask:
        """In real code, even a data relocation may be part of a sequence that the linker rewrites."""
        return ~self.inputs.executable | self.placement.fixed.only_plain_words if self.placed.any() else self.placed

    def marker(self, section: SupportsIndex) -> bytes:
        markers = self.placement.markers
        return markers.of.get(section.__index__(), (0, b""))[1] if markers else b""

    def label(self, section: InputSection) -> str:
        return f"{section} ({self.marker(section).decode()})" if self.marked[section] else str(section)

    @cached_property
    def free_layout(self) -> bool:
        """Whether the linker's own rules place the sections, and not the user's."""
        return self.understood and not self.script.present and not self.inputs.option(*_ORDERING, "unique")

    @cached_property
    def needs_every_definition(self) -> bool:
        return self.inputs.complete and not self.inputs.option(*_LENIENT) and "undefs" not in self.link.command.keywords

    @cached_property
    def needed(self) -> Mask:
        return np.not_equal(self.fates.need, 0)

    def coverage(self) -> dict[str, Any]:
        """docs/results.md describes the keys."""
        if self.proof:
            return self.proof.coverage()
        wanted = self.fates.reached & (self.inputs.size > 0) & ~self.inputs.mergeable
        reason = "the output has no section headers" if self.inputs.files else "the link has no objects"
        return no_coverage(reason, int(wanted.sum()), int(wanted[self.inputs.source].sum()))

    def reason(self, section: InputSection) -> str:
        """Why a needed section is so, as a phrase that follows its name."""
        why = self.fates.reasons[section.__index__()].why
        return why.replace("{}", str(self.inputs.get(self.fates.needed_by[section])))

    @cached_property
    def owner(self) -> Ints:
        """Which rule answers for each needed section."""
        inputs, owner = self.inputs, self.fates.need.copy()
        reached = owner == Need.REACHED
        owner[reached & inputs.unknown_type] = Need.UNKNOWN
        # Whether a reached record revives its dead target is only a "should", and linkers differ.
        owner[reached & at(self.gone, inputs.describes) & self.collects] = Need.LINK_ORDER
        owner[self.needed & inputs.has(c.SHF_COMPRESSED)] = Need.COMPRESSED
        return owner

    def referred_to(self, sources: Mask) -> Mask:
        """By a relocation of any kind in another of `sources`, other than one of its own records."""
        inputs = self.inputs
        named = at(inputs.symbol_home, inputs.relocations.symbol, -1)
        source, target = np.tile(inputs.source, 2), np.concatenate((named, self.target))
        counts = sources[source] & (target >= 0) & (target != source) & (target != inputs.describes[source])
        return mask_of(target[counts], len(inputs))

    def unreferenced(self, *tables: str) -> Mask:
        """The sections that no command or script names, and that no loaded section but those tables refers to."""
        inputs, command = self.inputs, self.link.command
        in_table = inputs.named(lambda name: name in tables)
        words = {command.entry, "_init", "_fini", *self.script.words}
        words.update(word for _, value in command.items for word in re.findall(r"[\w.$]+", value or ""))
        # A personality routine is the one thing that .eh_frame keeps alive, and it is named by a global.
        personal = inputs.relocations.symbol[inputs.is_frame[inputs.source]]
        names = [*inputs.names.numbers(words), *at(inputs.symbols.name, personal[~at(inputs.symbols.local, personal)])]
        homes = inputs.symbol_home[np.isin(inputs.symbols.name, names) & inputs.is_label]
        return ~(self.referred_to(inputs.allocated & ~in_table) | np.isin(np.arange(len(inputs)), homes))

    def removal(self, drop: Drop) -> Iterator[tuple[InputSection, Place | None]]:
        """Each section that had to go for that reason and whose fate is known, with its place if it stayed."""
        return (
            (one, self.place(one)) for one in self.inputs.select((self.dropped == drop) & (self.gone | self.placed))
        )

    def uses_of_dropped(self, drop: Drop) -> Ints:
        """The relocations in live loaded sections against symbols that only dropped sections define."""
        inputs, symbols = self.inputs, self.inputs.symbols
        doomed = at((self.dropped == drop) & (self.gone | (not self.output)), inputs.symbol_home)
        defined, spared = (
            mask_of(symbols.name[rows], len(inputs.names))
            for rows in (inputs.definitions, inputs.definitions[~doomed[inputs.definitions]])
        )
        spared[inputs.names.numbers(self.redirected)] = True
        doomed = np.where(symbols.local, doomed, (defined & ~spared)[symbols.name])
        live = self.needed & inputs.allocated & ~self.fates.may_be_a_copy & (self.placed | (not self.output))
        uses = live[inputs.source] & at(doomed, inputs.relocations.symbol) & (inputs.relocations.type != 0)
        return np.flatnonzero(uses & (not self.relocatable))


def no_coverage(reason: str, sections: int = 0, relocations: int = 0) -> dict[str, Any]:
    totals = {"sections": {"placed": 0, "total": sections}, "relocations": {"verified": 0, "total": relocations}}
    return totals | {"unfollowed": reason}


@memoised
def model_of(link: Link) -> LinkModel:
    return LinkModel(link)


def modelled(judge: Callable[[LinkModel], Findings]) -> Callable[[Link], Findings]:
    """Lets a link rule take the model of its link."""
    return functools.wraps(judge)(lambda link: judge(model_of(link)))
