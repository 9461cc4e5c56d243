"""All that rules see of a link: its frozen stages, and a few questions that span them."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, SupportsIndex

import numpy as np

from conformance.formats.elf import Section
from conformance.formats.memo import memoised
from conformance.formats.symbols import Symbol
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, signed
from conformance.linkmodel.command.request import chosen_tombstones, request_of
from conformance.linkmodel.doubts.causes import overwritten_in
from conformance.linkmodel.doubts.doubts import Aspect, Doubts
from conformance.linkmodel.image.image import Form, Image
from conformance.linkmodel.image.listed import Listed
from conformance.linkmodel.image.output import Output, Place
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.inputs.sections import Inputs, InputSection
from conformance.linkmodel.layout.layout import Layout
from conformance.linkmodel.layout.ledger import Check
from conformance.linkmodel.liveness.fates import Fates, Need, any_choice, with_doubts
from conformance.linkmodel.liveness.liveness import Drop, Liveness
from conformance.linkmodel.placement.placement import Placement
from conformance.linkmodel.placement.shrinkage import Shrinkage
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.verdict import REFUTED, Verdict
from conformance.linkmodel.stage import Certainty, Stage, derived
from conformance.linkmodel.stages import liveness_of
from conformance.linkmodel.symbols.shared import Library
from conformance.linkmodel.symbols.table import Resolution, is_reserved
from conformance.linkmodel.verdicts.account import UNVERIFIED, Account, Owner
from conformance.linkmodel.verdicts.choices import observed_choices
from conformance.linkmodel.verdicts.coverage import coverage_of, coverage_without_proof, no_coverage
from conformance.linkmodel.verdicts.describe import address_text, with_unsigned_addresses
from conformance.linkmodel.verdicts.records import Gone, Join, Location, Meeting, Placed, Position, Unknown
from conformance.linkmodel.verdicts.reference import Reference
from conformance.linkmodel.verdicts.references import Judged, References, Topic
from conformance.linkmodel.verdicts.refusals import Grounds, grounds_for_refusal
from conformance.model.finding import Findings
from conformance.model.subjects import File, Link

__all__ = [
    "REFUTED",
    "UNVERIFIED",
    "Aspect",
    "Certainty",
    "Check",
    "Drop",
    "Form",
    "Gone",
    "InputSection",
    "Inputs",
    "Join",
    "Judged",
    "Library",
    "LinkModel",
    "Location",
    "Meeting",
    "Need",
    "OutputModel",
    "Owner",
    "Place",
    "Placed",
    "Position",
    "Resolution",
    "Topic",
    "Unknown",
    "Verdict",
    "chosen_tombstones",
    "is_reserved",
    "model_of",
    "modelled",
    "no_coverage",
    "request_of",
    "with_output",
]


class LinkModel(Stage):
    """Of any link. One that was refused has no output, so nothing is known of where its sections are."""

    output: Output | None
    placement: Placement
    fates: Fates

    def __init__(self, link: Link, liveness: Liveness, fixed: FixedBytes) -> None:
        self.link, self.liveness, self.fixed = link, liveness, fixed
        self.request, self.inputs, self.symbols = liveness.request, liveness.inputs, liveness.symbols
        self.copies, self.doubts, self.exports = liveness.symbols.copies, liveness.doubts, liveness.exports
        self._hold_against_output()
        self.freeze()

    def _hold_against_output(self) -> None:
        inputs = self.inputs
        self.output = None
        self.placement = Placement(inputs, self.symbols, Shrinkage(inputs, self.fixed), linked=False)
        self.placement.freeze()
        choices = any_choice(self.liveness, despite_doubts=True)
        if self.link.refused:
            # With nothing to show otherwise, the first copy of each group is the one that counts.
            choices = replace(choices, leading=np.ones(len(inputs), bool), folded=mask_of([], len(inputs)))
        self.fates = Fates(self.liveness, with_doubts(self.liveness, choices))

    def coverage(self) -> dict[str, Any]:
        has_headers = self.link.output and self.link.output.elf.sections
        reason = (
            "the output is of another class than the inputs" if has_headers else "the output has no section headers"
        )
        return coverage_without_proof(self.liveness, reason)

    @derived
    def placed(self) -> Mask:
        """The sections that are certainly at their address, and have it to themselves."""
        return self.placement.certain & (self.placement.marked | ~self.liveness.foldable)

    def place(self, section: InputSection | None) -> Place | None:
        """That of a section which is `placed`."""
        if section is None or self.output is None or not self.placed[section]:
            return None
        return self.output.place(self.placement.output_section[section], self.placement.address[section])

    def places(self, which: Mask) -> Iterator[tuple[InputSection, Place]]:
        """In input order."""
        return ((one, place) for one in self.inputs.select(which & self.placed) if (place := self.place(one)))

    def locate(self, file: File, section: Section | None, offset: int = 0, *, exactly: bool = False) -> Location:
        """Where a byte of an input went. With `exactly`, a copy from an input that rules do not see will not do."""
        if file.partial_link and section and self.output:
            return self._locate_through(model_of(file.partial_link), section, offset, exactly)
        found = self.inputs.find(file, section)
        if found is None or self.output is None:
            return Unknown("its section is not among those that the model follows")
        placement, dropped = self.placement, self.fates.dropped[found]
        certainty = placement.certainty[found]
        if certainty == Certainty.ABSENT or (dropped == Drop.COMDAT and not self.placed[found]):
            return Gone(Drop(dropped) if dropped else None)
        if certainty < (Certainty.CERTAIN if exactly and not self.link.files.only_objects else Certainty.ONE_COPY):
            return Unknown("nothing shows for certain where its section went")
        if offset and not placement.size[found] and (found.mergeable or self.fixed.may_shrink[found]):
            return Unknown("the linker may have taken bytes out of its section")
        [address] = placement.addresses_in(ints([found.__index__()]), ints([signed(offset)]))
        place = self.output.place(placement.output_section[found], address)
        return Placed(place=place, certain=certainty == Certainty.CERTAIN, relocatable=self.request.relocatable)

    def _locate_through(self, partial: "LinkModel", section: Section, offset: int, exactly: bool) -> Location:
        """For a byte of what `-r` wrote, by the input section that it came from."""
        if partial.output:
            placement = partial.placement
            into = partial.output.base[section.index] + offset - placement.address
            holds = (placement.output_section == section.index) & (into >= 0) & (into < partial.inputs.size)
            for origin in partial.inputs.select(holds & placement.located & (partial.fates.dropped == 0)):
                return self.locate(origin.file, origin.section, int(into[origin]), exactly=exactly)
        return Unknown("nothing shows which input of the partial link it came from")

    def locate_symbol(self, file: File, symbol: Symbol, addend: int = 0, *, exactly: bool = False) -> Location:
        """The same for the definition that a symbol of an input stands for."""
        if symbol.local:
            return self.locate(file, symbol.section, symbol.value + addend, exactly=exactly)
        inputs = self.inputs
        if (row := inputs.symbol_row(file, symbol.index)) is not None and not inputs.wrapped_at_home[row]:
            name = inputs.key[row]
        else:
            name = max(inputs.names.number(symbol.name), 0) if row is None else 0
        definition = self.fates.choices.definition[name] if name else NONE
        if definition >= 0 and (section := inputs.get(inputs.symbol_section[definition])):
            offset = int(inputs.symbols.value[definition]) + addend
            return self.locate(section.file, section.section, offset, exactly=exactly)
        return Unknown(f"which definition of {symbol} prevails is not certain")

    def may_discard(self, name: str) -> bool:
        """Whether the command may ask for the sections of that name to go."""
        in_doubt = self.doubts.sections(Aspect.SURVIVAL)[self.inputs.called(name)].any()
        return bool(in_doubt) or self.request.script.discards(name) is not False

    def marker(self, section: SupportsIndex) -> bytes:
        return self.placement.markers.of.get(section.__index__(), (0, b""))[1]

    def label(self, section: InputSection) -> str:
        return f"{section} ({self.marker(section).decode()})" if self.placement.marked[section] else str(section)

    @property
    def free_layout(self) -> bool:
        """Whether the linker's own rules place the sections, and not the user's."""
        return not self.doubts.about(Aspect.ORDER)

    def references_in(self, which: Mask | Ints) -> list[Reference]:
        rows = np.flatnonzero(which) if which.dtype == bool else which
        return [Reference(self.inputs, self.fates, self._readable_references(row), row) for row in rows.tolist()]

    def _readable_references(self, relocation: int) -> References | None:
        return None

    def grounds_for_refusal(self) -> Grounds:
        return grounds_for_refusal(self.liveness, self.fates)

    def referred_to(self, sources: Mask) -> Mask:
        """By a relocation of any kind in another of `sources`, other than one of its own records."""
        inputs = self.inputs
        named = at(inputs.symbol_section, inputs.relocations.symbol, NONE)
        source, target = np.tile(inputs.source, 2), np.concatenate((named, self.fates.target))
        is_another = (target != source) & (target != inputs.describes[source])
        return mask_of(target[sources[source] & (target >= 0) & is_another], len(inputs))

    def unreferenced(self, *tables: str) -> Mask:
        """The sections that no command or script names, and that no loaded section but those tables refers to."""
        inputs = self.inputs
        named = inputs.names.mask(self.request.mentioned) | self.symbols.redirected
        # A personality routine is the one thing that .eh_frame keeps alive, and it is named by a global.
        named[at(inputs.key, inputs.relocations.symbol[inputs.is_frame[inputs.source]], 0)] = True
        sections = inputs.symbol_section[named[inputs.symbols.name] & inputs.is_label]
        kept = self.referred_to(inputs.allocated & ~inputs.named(tables.__contains__))
        kept[sections[sections >= 0]] = True
        return ~(kept | self.doubts.sections(Aspect.SURVIVAL))

    def removal(self, drop: Drop) -> Iterator[tuple[InputSection, Place | None]]:
        """Each section that had to go for that reason and whose fate is known, with its place if it stayed."""
        known = (self.fates.dropped == drop) & (self.placement.absent | self.placed)
        return ((one, self.place(one)) for one in self.inputs.select(known))

    def uses_of_dropped(self, drop: Drop) -> Ints:
        """The relocations in live loaded sections against symbols that only dropped sections define."""
        inputs, symbols, fates = self.inputs, self.inputs.symbols, self.fates
        doomed = at((fates.dropped == drop) & (self.placement.absent | self.link.refused), inputs.symbol_section)
        spared = mask_of(symbols.name[inputs.definitions[~doomed[inputs.definitions]]], len(inputs.names))
        spared |= self.symbols.redirected | self.symbols.shared.defines | self.doubts.names(Aspect.DEFINITION)
        doomed = np.where(symbols.local, doomed, ((self.symbols.count > 0) & ~spared)[symbols.name])
        is_there = fates.choices.leading & (self.placed | self.link.refused)
        live = fates.needed & inputs.allocated & is_there & ~self.doubts.sections(Aspect.REFERENCES)
        uses = live[inputs.source] & at(doomed, inputs.relocations.symbol) & (inputs.relocations.type != 0)
        return np.flatnonzero(uses & (not self.request.relocatable))


class OutputModel(LinkModel):
    """Of a link whose output can be held against its inputs."""

    output: Output

    def _hold_against_output(self) -> None:
        assert self.link.output
        inputs = self.inputs
        self.output = Output(self.link.output, inputs.names, scripted=self.request.scripted)
        self.image = Image(self.output, inputs.howtos.relocator)
        self.listed = Listed(inputs, self.symbols, self.output, collects=self.liveness.collects)
        proof = Proof(Context(self.liveness, self.fixed, self.image, self.listed))
        self.placement = proof.context.placement
        self.fates = Fates(self.liveness, observed_choices(self.liveness, self.placement, self.output))
        self.layout = Layout(proof, self.fates)
        self.references = References(proof, self.layout, lost=self.fates.needed & self.placement.absent)
        self._proof = proof

    @derived
    def account(self) -> Account:
        return Account(self._proof, self.references, self.layout)

    def coverage(self) -> dict[str, Any]:
        return coverage_of(self.liveness, self.placement, self.references, self.layout)

    def address_text(self, address: int) -> str:
        return address_text(self.inputs, self.output, self.placement, address)

    def _readable_references(self, relocation: int) -> References | None:
        is_located = self.placement.certainty[self.inputs.source[relocation]] >= Certainty.ONE_COPY
        return self.references if is_located and self.output.elf.linked else None


@memoised
def model_of(link: Link) -> LinkModel:
    liveness = liveness_of(link)
    request, inputs = liveness.request, liveness.inputs
    fixed = FixedBytes(request, inputs)
    if not (link.output and link.output.elf.sections and inputs.is_like(link.output)):
        return LinkModel(link, liveness, fixed)
    if doubt := overwritten_in(link.output.elf, request, inputs):
        liveness = Liveness(request, inputs, liveness.symbols, Doubts(inputs, [*liveness.doubts.listed, doubt]))
    model = OutputModel(link, liveness, fixed)
    may_collect = not (liveness.collects or request.relocatable or request.command.last_of("no-gc-sections"))
    # Some linkers collect unless told not to. Only a missing section is worth the probe.
    if may_collect and (model.fates.free & model.placement.absent).any() and link.features("collects-by-default"):
        return OutputModel(link, Liveness(request, inputs, model.symbols, model.doubts, collects_unasked=True), fixed)
    return model


def modelled(judge: Callable[[LinkModel], Findings]) -> Callable[[Link], Findings]:
    """Lets a link rule take the model of its link."""
    return functools.wraps(judge)(lambda link: _in_its_addresses(judge(model_of(link)), link))


def with_output(judge: Callable[[OutputModel], Findings]) -> Callable[[Link], Findings]:
    """The same for a rule that has nothing to say unless there is an output to hold against the inputs."""

    @functools.wraps(judge)
    def judge_link(link: Link) -> Findings:
        model = model_of(link)
        return _in_its_addresses(judge(model), link) if isinstance(model, OutputModel) else iter(())

    return judge_link


def _in_its_addresses(findings: Findings, link: Link) -> Findings:
    for finding in findings:
        if "-0x" in finding.message and link.output:
            finding.message = with_unsigned_addresses(finding.message, link.output.elf)
        yield finding
