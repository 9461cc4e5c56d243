"""Sections that ask to be left out, and those that a script leaves out."""

from collections.abc import Iterator

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.view import Drop, InputSection, LinkModel, Need, Place, modelled
from conformance.model.citations import as_manual, ld_manual, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import PER_OBJECT_TABLES, SHOW_MARKERS
from conformance.rules.gabi.linking._survival import needs_every_definition, survival

_EXCLUDE = as_manual(".section flag e (SHF_EXCLUDE)")
_DISCARD = ld_manual("Output Section Discarding", "Output-Section-Discarding")


@link_rule(
    "gabi.excluded-section-dropped",
    Level.WARNING,
    _EXCLUDE,
    breaks="the file ships data that was meant for the linker alone",
    show=SHOW_MARKERS,
)
@modelled
def excluded_section_dropped(model: LinkModel) -> Findings:
    """An unloaded section with SHF_EXCLUDE is left out of a final link.

    With SHF_ALLOC as well, Solaris ignores the flag and GNU does not, so that is not judged. An output
    section that still has the flag is left to `gabi.no-excluded-section-in-output`.
    """
    for dropped, place in model.removal(Drop.EXCLUDED):
        if not place:
            yield ok()
        elif not place.section.flags & c.SHF_EXCLUDE:
            yield fail(f"{model.label(dropped)} has SHF_EXCLUDE, but is at {place}", cause="kept")


@link_rule(
    "gabi.partial-link-keeps-excluded",
    Level.WARNING,
    _EXCLUDE,
    breaks="the final link lacks a section that was meant for it, or copies one that was not",
    show="readelf -SW {}",
)
@modelled
def partial_link_keeps_excluded(model: LinkModel) -> Findings:
    """`-r` keeps a section with SHF_EXCLUDE, and its flag.

    The flag excludes a section from executables and shared objects only.
    """
    yield from survival(model, Need.EXCLUDED)
    inputs = model.inputs
    if not model.request.relocatable or not model.free_layout:
        return
    for dropped, place in model.places(inputs.excluded & ~np.isin(inputs.name, inputs.name[~inputs.excluded])):
        if not place.section.flags & c.SHF_EXCLUDE:
            yield fail(f"{model.label(dropped)} has SHF_EXCLUDE, but {place.section} does not", cause="flag-lost")


def _scripted(model: LinkModel, named: bool) -> Iterator[tuple[InputSection, Place | None]]:
    """What the script discards by name, or else what goes with that."""
    for dropped, place in model.removal(Drop.SCRIPT):
        if model.inputs.matching.discarded[dropped] == named:
            yield dropped, place


@link_rule(
    "gabi.script-discard-obeyed",
    Level.ERROR,
    _DISCARD,
    breaks="kernels and firmware, whose scripts decide what is in the image",
    feature="script",
    show=SHOW_MARKERS,
)
@modelled
def script_discard_obeyed(model: LinkModel) -> Findings:
    """A section that a script assigns to `/DISCARD/` is left out, even if it is retained or in a live group.

    The first description that matches a section takes it. Not judged: one that GNU ld and LLD match differently.
    """
    for dropped, place in _scripted(model, named=True):
        yield fail(f"{model.label(dropped)} matches /DISCARD/, but is at {place}", cause="kept") if place else ok()


@link_rule(
    "gabi.script-discard-takes-records",
    Level.WARNING,
    practice("GNU ld and LLD drop a SHF_LINK_ORDER section whose target a script discards"),
    breaks="metadata stays behind for code that is not there",
    feature="script",
    show=SHOW_MARKERS,
)
@modelled
def script_discard_takes_records(model: LinkModel) -> Findings:
    """When a script discards a section, the SHF_LINK_ORDER sections that describe it go too.

    The gABI's draft asks this of garbage collection, and knows no scripts.
    """
    for dropped, place in _scripted(model, named=False):
        if not place:
            yield ok()
        elif dropped.describes and model.placement.absent[dropped.describes]:
            yield fail(
                f"{model.label(dropped)} is at {place}, but its {dropped.describes.section} was discarded", cause="kept"
            )


@link_rule(
    "gabi.script-discarded-reference-refused",
    Level.WARNING,
    practice("GNU ld, gold and current LLD refuse a loaded section's reference to a discarded one"),
    breaks="the program gets a wild pointer, and nobody is told",
    feature="script",
    show=SHOW_MARKERS,
)
@modelled
def script_discarded_reference_refused(model: LinkModel) -> Findings:
    """A link fails if live loaded data refers to a section that the script discards.

    Not judged: weak symbols, `-r`, shared objects, and links that tolerate errors or undefined symbols.
    """
    for use in model.references_in(model.uses_of_dropped(Drop.SCRIPT)):
        tolerated = use.binding == c.STB_WEAK or use.source.name.startswith(PER_OBJECT_TABLES)
        if needs_every_definition(model) and not tolerated:
            message = f"{model.label(use.source)} refers to {use.symbol}, which the script discards"
            yield ok() if model.link.refused else fail(f"{message}, but the link succeeds", cause="accepted")
