"""What linkers do where no rule decides. These rules observe, and never fail."""

import numpy as np

from conformance.formats.section_kinds import DEFINED_FLAGS
from conformance.linkmodel.arrays import Mask, at
from conformance.linkmodel.view import Drop, LinkModel, modelled
from conformance.model.citations import gabi, practice
from conformance.model.finding import Findings, fail, observed
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import SHOW_LAYOUT, SHOW_MARKERS

_OPEN = practice("The gABI leaves this open, and linkers differ")


def _fate(model: LinkModel, which: Mask) -> Findings:
    names = {
        verb: ", ".join(map(model.label, model.inputs.select(which & model.placement.marked & fate)[:4]))
        for verb, fate in (("keeps", model.placement.found), ("drops", model.placement.absent))
    }
    message = "; ".join(f"{verb} {listed}" for verb, listed in names.items() if listed)
    if all(names.values()):
        yield observed("partly-kept", message)
    elif message:
        yield observed("kept" if names["keeps"] else "dropped", message)


@link_rule("gabi.collection-choice", Level.NOTE, _OPEN, show=SHOW_MARKERS)
@modelled
def collection_choice(model: LinkModel) -> Findings:
    """Garbage collection may keep or drop a section that nothing obliges it to keep.

    The gABI names no roots. Linkers differ on unloaded sections, unused strings, names that are C
    identifiers, `__start_` references, what unloaded notes point at, and SHF_GNU_RETAIN without the GNU OS ABI.
    """
    if model.fates.collects:
        yield from _fate(model, model.fates.free & ~model.fates.needed)


@link_rule("gabi.undecided-section-choice", Level.NOTE, _OPEN, show=SHOW_MARKERS)
@modelled
def undecided_section_choice(model: LinkModel) -> Findings:
    """A linker may keep, drop or refuse a section for which no linking rule exists.

    Such are: unassigned generic, processor and user types; SHF_EXCLUDE with SHF_ALLOC; a record outside
    the losing group of its target; and COMDAT groups with nameless signatures or unknown flags.
    """
    return _fate(model, model.fates.optional)


@link_rule("gabi.undefined-flag-choice", Level.NOTE, _OPEN, show="readelf -tW {}")
@modelled
def undefined_flag_choice(model: LinkModel) -> Findings:
    """A linker may clear, copy or act on a section flag that has no meaning yet.

    This is what a newly assigned flag would meet in deployed linkers. The choice also says whether the
    flag splits a section from others of its name.
    """
    inputs = model.inputs
    for flagged in inputs.select(inputs.has(~DEFINED_FLAGS) | inputs.unrecognized):
        bits = flagged.section.flags & ~DEFINED_FLAGS or flagged.unknown_flags
        if bits and model.placement.absent[flagged]:
            yield observed("dropped", f"{model.label(flagged)}, with the flag {bits:#x}, is not in the output")
        elif bits and (place := model.place(flagged)):
            choice = "leaked" if place.section.flags & bits else "cleared"
            others = {model.place(one) for one in inputs.select(inputs.called(flagged.name)[:8]) if one is not flagged}
            if homes := {other.section for other in others if other}:
                choice += "-joined" if place.section in homes else "-split"
            message = f"{model.label(flagged)}, with the flag {bits:#x}, is in {place.section}"
            yield observed(choice, f"{message}, whose flags are {place.section.flags:#x}")


@link_rule("gabi.merge-choice", Level.NOTE, gabi("3.4"), show=SHOW_MARKERS)
@modelled
def merge_choice(model: LinkModel) -> Findings:
    """A linker may merge the equal elements of SHF_MERGE sections, or leave them.

    No object may depend on either. The choice is read from a marker that several mergeable inputs share.
    Writable elements need not stay equal at run time, as the gABI asks of those that are merged, so merging
    them is a note. A section whose entry size is 0 is faulty; a linker may leave it whole or split
    it into bytes.
    """
    markers, marked = model.placement.markers, model.inputs.select(model.placement.marked & model.inputs.mergeable)
    for merged in marked:
        if not merged.section.entry_size and not model.fates.collects:
            choice, fate = ("split", "was taken apart") if model.placement.absent[merged] else ("unmerged", "is intact")
            yield observed(choice, f"{model.label(merged)} has SHF_MERGE with an entry size of 0, and {fate}")
    writable = {model.marker(one) for one in marked if one.section.writable}
    for text in dict.fromkeys(map(model.marker, marked)):
        written, found = markers.written[text], markers.occurrences(text)
        if written > 1 and found:
            message = f"the inputs have {written} copies of {text.decode()}, and the output has {found}"
            if found < written and text in writable:
                yield fail(f"{message}, although they are writable", cause="writable-merged")
            else:
                yield observed("merged" if found < written else "unmerged", message)


@link_rule(
    "gabi.tombstone-choice",
    Level.NOTE,
    practice("GNU ld, LLD and mold store 0 without the addend, or 1 where 0 would end a list"),
    show=SHOW_LAYOUT,
)
@modelled
def tombstone_choice(model: LinkModel) -> Findings:
    """An unloaded section's reference to removed code gets a value of the linker's choice.

    Neither the gABI nor DWARF 5 names one. `addend` is the bare offset, which a debugger can take for a low
    address. `kept-copy` points into the COMDAT copy that won.
    """
    inputs = model.inputs
    unloaded = model.placement.marked & ~inputs.allocated & model.fates.free
    for reference in model.references_in(unloaded[inputs.source] & at(model.placement.absent, model.fates.target)):
        source, target = reference.source, reference.target
        if model.placement.absent[source]:
            yield observed("section-dropped", f"{model.label(source)}, which refers to the removed {target}, goes too")
        elif target and (value := reference.stored()) is not None:
            names = {reference.truncated(reference.offset): "addend", 0: "zero", 1: "one"}
            names |= {reference.truncated(-1): "minus-one", reference.truncated(-2): "minus-two"}
            if (group := inputs.group[target]) >= 0:
                for _, place in model.places(inputs.group == model.fates.choices.prevailing[group]):
                    names.setdefault(place.address + reference.offset, "kept-copy")
            message = f"{reference} refers to the removed {target}+{reference.offset:#x}, and holds {value:#x}"
            yield observed(names.get(value, "other"), message)


@link_rule("gabi.per-object-table-choice", Level.NOTE, _OPEN, show="readelf -SW {}")
@modelled
def per_object_table_choice(model: LinkModel) -> Findings:
    """A `.sframe` that points into a discarded COMDAT copy may be merged, concatenated, dropped or refused.

    An object has one such table for all its functions, so it refers to group members from outside.
    The choice is read from the output's size; whether the table is right is for the sframe rules.
    """
    inputs, tables = model.inputs, model.inputs.called(".sframe")
    if (
        model.output
        and at(model.fates.dropped == Drop.COMDAT, model.fates.target[np.isin(inputs.source, tables)]).any()
    ):
        given = inputs.size[tables].sum()
        size = sum(section.size for section in model.output.elf.sections_named(".sframe"))
        choice = "concatenated" if size >= given else "merged"
        message = f"{len(tables)} inputs have {given} bytes of .sframe, and the output has {size}"
        yield observed(choice if size else "dropped", message)


@link_rule("gabi.refusal-choice", Level.NOTE, _OPEN)
@modelled
def refusal_choice(model: LinkModel) -> Findings:
    """A linker may refuse inputs that are invalid, or for which no linking rule exists.

    This names the ground that the inputs give, without reading the linker's message. A generated case
    names this rule, so that a refusal with a ground is not held against the linker.
    """
    if model.link.refused:
        for choice, message in model.grounds_for_refusal():
            yield observed(choice, f"the link is refused; {message}")
            break
