"""Sections with an OS-specific type or flag that the linker does not know."""

from itertools import pairwise

import numpy as np

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.section_kinds import UNASSIGNED_OS_TYPES
from conformance.linkmodel.arrays import mask_of, signed
from conformance.linkmodel.view import InputSection, LinkModel, Need, Place, modelled
from conformance.model.citations import gabi, inferred_from, proposal
from conformance.model.finding import Findings, fail, not_checked, observed, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import ACCESS_FLAGS, SHOW_LAYOUT, discard_bit
from conformance.rules.gabi.linking._survival import survival


def _placed(model: LinkModel) -> list[tuple[InputSection, Place]]:
    return list(model.places(model.inputs.unrecognized & ~model.inputs.mergeable))


def _laid_out(model: LinkModel) -> list[tuple[InputSection, Place]]:
    """The same, if the linker's own rules placed them."""
    return _placed(model) if model.free_layout else []


@link_rule(
    "gabi.unrecognized-section-kept",
    Level.WARNING,
    gabi("3.8"),
    breaks="every new section type, until each linker has been taught about it",
    show=SHOW_LAYOUT,
)
@modelled
def unrecognized_section_kept(model: LinkModel) -> Findings:
    """A section of an unknown OS-specific type reaches the output, and the section table lists it with its type.

    Garbage collection may still remove one that nothing refers to. A type counts as unknown if it
    lies in the part of the OS range that GNU, LLVM, Android and Solaris leave unused.
    """
    yield from survival(model, Need.UNKNOWN)
    inputs = model.inputs
    for unknown, place in _laid_out(model):
        types = set(inputs.type[inputs.called(unknown.name)])
        alone = inputs.unknown_type[unknown] and len(types) == 1 and place.section.name == unknown.name
        if alone and place.section.type != unknown.section.type and not unknown.name.startswith(_STANDARD_NAMES):
            message = f"{model.label(unknown)} has type {unknown.section.type:#x}, but {place.section} has"
            yield fail(f"{message} {place.section.type:#x}", cause="type-changed")


# Linkers gather other inputs under these names, and know what type they should have.
_STANDARD_NAMES = (".text", ".data", ".rodata", ".bss", ".tdata", ".tbss", ".note", ".init", ".fini")


@link_rule(
    "gabi.unrecognized-sections-concatenated",
    Level.WARNING,
    gabi("3.8"),
    breaks="readers that expect one table, in link order",
    show=SHOW_LAYOUT,
)
@modelled
def unrecognized_sections_concatenated(model: LinkModel) -> Findings:
    """Unrecognized sections that match in name, type and flags become one section, in input order.

    This is the first phase of the gABI's process. Not judged: SHF_MERGE and SHF_LINK_ORDER sections,
    group members that go through `-r`, and links in which a script or an option sets the order.
    """
    alike: dict[tuple[str, int, int], list[tuple[InputSection, Place]]] = {}
    for unknown, place in _laid_out(model):
        held_apart = model.inputs.group[unknown] >= 0 and (model.request.relocatable or model.request.partial_commands)
        if not held_apart and not unknown.has(c.SHF_LINK_ORDER):
            alike.setdefault((unknown.name, unknown.section.type, unknown.section.flags), []).append((unknown, place))
    for series in alike.values():
        for (first, before), (second, after) in pairwise(series):
            pair = f"{model.label(first)} and {model.label(second)}"
            if before.section is not after.section:
                yield fail(f"{pair} match, but are in {before.section} and {after.section}", cause="split")
            elif after.offset < before.offset:
                yield fail(f"{pair} are at {before} and {after}, against their input order", cause="reordered")
            else:
                yield ok()


@link_rule(
    "gabi.unrecognized-padding-zero",
    Level.ERROR,
    gabi("3.8"),
    breaks="a reader of the unknown format, which can skip zeros but not the linker's choice of nop or trap",
    show=SHOW_LAYOUT,
)
@modelled
def unrecognized_padding_zero(model: LinkModel) -> Findings:
    """The padding between unrecognized sections is zero bytes.

    The gABI allows other fill only between sections of known types, and makes no exception for
    SHF_EXECINSTR. But every linker fills code with nops or traps and no reader is known to mind, so that is
    a note. A script's own fill pattern is not judged.
    """
    inputs, output = model.inputs, model.output
    if not output or not _laid_out(model):
        return
    untraced = mask_of(inputs.name[~model.placed & ~model.placement.absent], len(inputs.section_names))[inputs.name]
    ordered = sorted(model.places(model.placed), key=lambda found: (found[1].section.index, found[1].offset))
    for (first, before), (second, after) in pairwise(ordered):
        if not all(inputs.unrecognized[one] and not one.mergeable for one in (first, second)):
            continue
        end = before.offset + len(first.data)
        neighbours = first.name == second.name == after.section.name and not untraced[first]
        if (
            not neighbours
            or before.section is not after.section
            or not 0 < after.offset - end < inputs.alignment[second]
        ):
            continue
        padding = output.read(Place(before.section, end), after.offset - end)
        if padding.strip(b"\0"):
            shown = padding[:8].hex(" ") + (" ..." if len(padding) > 8 else "")
            message = f"the {len(padding)} bytes before {model.label(second)} at {after} are {shown}, not zeros"
            yield fail(message, cause="fill", level=Level.NOTE if after.section.executable else None)
        else:
            yield ok()


@link_rule(
    "gabi.unlike-sections-kept-apart",
    Level.WARNING,
    inferred_from(gabi("3.8")),
    breaks="one type's reader gets the other's bytes",
    show=SHOW_LAYOUT,
)
@modelled
def unlike_sections_kept_apart(model: LinkModel) -> Findings:
    """Sections of different unknown types that share a name are not joined.

    The gABI does not say so outright, but it wants each unknown section listed with its type. It does not forbid
    joining those that differ only in their access flags, so that is observed.
    """
    first: dict[str, tuple[InputSection, Place]] = {}
    for unknown, place in _laid_out(model):
        if not model.inputs.unknown_type[unknown] or unknown.name.startswith(_STANDARD_NAMES):
            continue
        other, there = first.setdefault(unknown.name, (unknown, place))
        if unknown.section.type != other.section.type:
            cause, difference = "types-joined", f"types {other.section.type:#x} and {unknown.section.type:#x}"
        elif (unknown.section.flags ^ other.section.flags) & ACCESS_FLAGS and not model.inputs.has_c_name[unknown]:
            cause, difference = "flags-joined", f"flags {other.section.flags:#x} and {unknown.section.flags:#x}"
        else:
            continue
        if place.section is there.section:
            pair = f"{model.label(other)} and {model.label(unknown)}"
            message = f"{pair} have {difference}, but are joined in {place.section}"
            yield fail(message, cause=cause) if cause == "types-joined" else observed(cause, message)
        else:
            yield ok()


@link_rule(
    "gabi.unrecognized-segment-follows-flags",
    Level.WARNING,
    gabi("3.8"),
    breaks="the program faults when it reads, writes or runs the section",
    show=SHOW_LAYOUT,
)
@modelled
def unrecognized_segment_follows_flags(model: LinkModel) -> Findings:
    """A loaded unrecognized section lies in a segment that allows what its flags ask for.

    This is the second phase of the gABI's process. A segment that allows more is not flagged.
    """
    if not model.output or not model.output.elf.linked or not model.free_layout:
        return
    for unknown, place in _placed(model):
        if not unknown.section.allocated or unknown.has(c.SHF_TLS):
            continue
        segment = model.output.elf.load_at(place.address) if place.section.allocated else None
        if segment is None:
            yield fail(f"{model.label(unknown)} has SHF_ALLOC, but is in no PT_LOAD", cause="not-loaded")
        elif unknown.section.writable > segment.writable or unknown.section.executable > segment.executable:
            message = f"{model.label(unknown)} has flags {unknown.section.flags:#x}, but its segment {segment.index}"
            yield fail(f"{message} has p_flags {segment.flags:#x}", cause="access")
        else:
            yield ok()


@link_rule(
    "gabi.unrecognized-type-placed-together",
    Level.WARNING,
    gabi("3.8"),
    breaks="a system that describes all sections of the type with one address range",
    show=SHOW_LAYOUT,
)
@modelled
def unrecognized_type_placed_together(model: LinkModel) -> Findings:
    """Loaded sections of one unknown type and equal access flags share a segment, and are neighbours in it.

    The gABI asks for the first unless flags prevent it, and for the second where possible, which is a note.
    Only sections of another unknown type in between count, since nothing else is surely free to move.
    """
    output = model.output.elf if model.output else None
    if not output or not output.linked or not model.free_layout:
        return
    homes = {place.section for unknown, place in _placed(model) if unknown.section.type == place.section.type}
    loaded = [s for s in homes if s.allocated and s.type in UNASSIGNED_OS_TYPES and not s.flags & c.SHF_TLS]
    last: dict[tuple[int, int], Section] = {}
    previous = None
    for section in sorted(loaded, key=lambda section: section.address):
        key = (section.type, section.flags & ACCESS_FLAGS)
        if earlier := last.get(key):
            pair = f"{earlier} and {section} have type {section.type:#x} and equal flags"
            if output.load_at(earlier.address) is not output.load_at(section.address):
                yield fail(f"{pair}, but are in different segments", cause="segments")
            elif earlier is not previous:
                yield fail(f"{pair}, but {previous} lies between them", cause="apart", level=Level.NOTE)
            else:
                yield ok()
        previous = last[key] = section


@link_rule(
    "gabi.unrecognized-flags-removed",
    Level.NOTE,
    gabi("3.8"),
    breaks="a later tool that knows the flag assumes that the linker did what it asks",
    show="readelf -tW {}",
)
@modelled
def unrecognized_flags_removed(model: LinkModel) -> Findings:
    """OS-specific section flags that the linker does not know are cleared in a linked file.

    A bit counts as unknown if neither GNU nor Solaris has assigned it to sections like this. `-r`
    is not judged, since the final linker may know the flag. No linker follows this "should", hence a note.
    """
    for unknown, place in _placed(model):
        if unknown.unknown_flags and not model.request.relocatable and not unknown.has(c.SHF_OS_NONCONFORMING):
            if left := place.section.flags & unknown.unknown_flags:
                yield fail(f"{place.section} still has the unknown flag {left:#x} of {unknown}", cause="leaked")
            else:
                yield ok()


@link_rule(
    "gabi.info-link-renumbered",
    Level.WARNING,
    gabi("3.4"),
    breaks="a reader of the unknown section cannot find the section that it is about",
    show="readelf -SW {}",
)
@modelled
def info_link_renumbered(model: LinkModel) -> Findings:
    """The sh_info of an unrecognized SHF_INFO_LINK section still names the right section in the output.

    The flag says that sh_info is a section's index. No clause asks a linker to keep the flag, so clearing it is
    observed. An output that keeps the flag with a 0 is left to `gabi.info-link-names-section`.
    """
    for unknown, place in _placed(model):
        index, sections = unknown.section.info, unknown.elf.sections
        if not unknown.has(c.SHF_INFO_LINK) or index >= len(sections) or len(model.inputs.called(unknown.name)) > 1:
            continue
        target = model.place(model.inputs.find(unknown.file, sections[index]))
        if not target or (place.section.flags & c.SHF_INFO_LINK and not place.section.info):
            continue
        if place.section.info == target.section.index:
            yield ok()
        else:
            message = f"sh_info of {unknown} names {sections[index].name}, which is now {target.section}"
            message += f", but {place.section} has sh_info {place.section.info}"
            yield fail(message, cause="stale") if place.section.flags & c.SHF_INFO_LINK else observed("lost", message)


@link_rule(
    "gabi.nonconforming-section-rejected",
    Level.WARNING,
    gabi("3.4"),
    breaks="the program: the section said that it is wrong without processing that this linker did not do",
    show=SHOW_LAYOUT,
)
@modelled
def nonconforming_section_rejected(model: LinkModel) -> Findings:
    """An object is refused if a section has SHF_OS_NONCONFORMING and an unknown OS-specific type or flag.

    Either of the two is enough, but the flag, which no linker heeds, is a note. The flag alone is no reason to refuse.
    Not judged: `-r`, and a section that is discarded anyway or has SHF_EXCLUDE.
    """
    inputs = model.inputs
    flagged = inputs.has(c.SHF_OS_NONCONFORMING) & inputs.unrecognized & (model.fates.dropped == 0) & ~inputs.excluded
    for unknown in inputs.select(flagged & (not model.request.relocatable)):
        if model.link.refused:
            yield ok()
        elif not (model.fates.collects and model.placement.absent[unknown]):
            what, value = (
                ("type", unknown.section.type) if inputs.unknown_type[unknown] else ("flag", unknown.unknown_flags)
            )
            message = f"{unknown} has SHF_OS_NONCONFORMING and the unknown {what} {value:#x}, but the link succeeds"
            yield fail(message, cause=f"unknown-{what}", level=Level.NOTE if what == "flag" else None)


@link_rule(
    "gabi.nonconforming-discard-honoured",
    Level.WARNING,
    proposal(
        "SHF_OS_NONCONFORMING_DISCARD, generic-abi list, October 2025",
        "https://groups.google.com/g/generic-abi/c/3ZMVJDF79g8",
    ),
    breaks="optional tables such as `.sframe` are concatenated blindly, or fail the link",
    show=SHOW_LAYOUT,
)
@modelled
def nonconforming_discard_honoured(model: LinkModel) -> Findings:
    """A section with SHF_OS_NONCONFORMING_DISCARD and an unknown OS type or flag is dropped without an error.

    So are the sections that SHF_LINK_ORDER ties to it. The flag alone drops nothing. The proposal gives
    the flag no value: this suite takes 0x1000, and `--param discard-bit=N` chooses another. Not judged:
    `-r`, a section that others refer to, and one that also has SHF_OS_NONCONFORMING.
    """
    try:
        bit = discard_bit(model.link.options)
    except ValueError:
        yield not_checked(
            "--param discard-bit must be one flag bit that the gABI does not define", cause="bad-parameter"
        )
        return
    inputs = model.inputs
    flagged = inputs.select(inputs.has(signed(bit)) & ~inputs.has(c.SHF_OS_NONCONFORMING) & (model.fates.dropped == 0))
    if not flagged or model.request.relocatable:
        return
    used = model.referred_to(np.ones(len(inputs), bool))
    for unknown in flagged:
        if not inputs.unknown_type[unknown] and not unknown.unknown_flags & ~bit:
            if model.placement.absent[unknown] and not model.fates.collects:
                yield fail(
                    f"{model.label(unknown)} has nothing unknown besides {bit:#x}, but is dropped", cause="dropped"
                )
            elif model.place(unknown):
                yield ok()
            continue
        for doomed in (unknown, *unknown.records) if not used[unknown] else ():
            if place := model.place(doomed):
                why = f"has the discard bit {bit:#x}" if doomed is unknown else f"is tied to {unknown}"
                yield fail(f"{model.label(doomed)} {why}, but is at {place}", cause="kept")
            elif model.placement.absent[doomed]:
                yield ok()
