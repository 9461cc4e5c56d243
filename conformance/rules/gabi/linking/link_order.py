"""SHF_LINK_ORDER in a link. A section with the flag is a record, and the one that it describes is its target."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.linkmodel.arrays import at
from conformance.linkmodel.view import Aspect, InputSection, LinkModel, Need, Place, modelled
from conformance.model.citations import gabi, gabi_draft, inferred_from
from conformance.model.finding import Findings, fail, observed, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import SHOW_MARKERS


def _placed_records(model: LinkModel) -> Iterator[tuple[InputSection, Place, Place]]:
    whole = ~model.inputs.mergeable
    for record, place in model.places(whole & at(whole, model.inputs.describes)):
        if target := model.place(record.describes):
            yield record, place, target


@link_rule(
    "gabi.link-order-sorted",
    Level.ERROR,
    gabi("3.4"),
    breaks="tables that are searched by address, such as unwind indexes",
    show=SHOW_MARKERS,
)
@modelled
def link_order_sorted(model: LinkModel) -> Findings:
    """SHF_LINK_ORDER sections that are combined appear in the order of the sections that they describe.

    Only targets that were combined with one another are compared. A link with a script, which may
    dictate another order, is not judged.
    """
    if model.doubts.about(Aspect.ADDRESS):
        return
    tables: dict[tuple[Section, Section], list[tuple[int, int, InputSection]]] = {}
    for record, place, target in _placed_records(model):
        tables.setdefault((place.section, target.section), []).append((target.offset, place.offset, record))
    for (section, _), rows in tables.items():
        for (_, before, first), (_, after, second) in pairwise(sorted(rows, key=lambda row: row[:2])):
            if before < after:
                yield ok()
            else:
                message = f"in {section.name}, {model.label(second)} comes before {model.label(first)}"
                yield fail(f"{message}, but {first.describes} comes before {second.describes}", cause="unsorted")


@link_rule(
    "gabi.link-order-shares-fate",
    Level.WARNING,
    gabi_draft("3.4"),
    breaks="sanitizers, tracers and live patching: live code loses its metadata, or metadata points at nothing",
    show=SHOW_MARKERS,
)
@modelled
def link_order_shares_fate(model: LinkModel) -> Findings:
    """Garbage collection keeps or drops a SHF_LINK_ORDER section together with the one that it describes.

    A reference from the record does not keep its target alive. That last part is judged only where
    nothing else could have: no other reference, no group, no `__start_` name and no `-r`. GNU ld and LLD
    refuse on purpose a link that uses the record of a dead target, which is observed.
    """
    inputs, owned = model.inputs, model.fates.owner == Need.LINK_ORDER
    if model.link.refused and model.fates.collects:
        yield from _refusal(model)
    yield ok(int((owned & model.placement.found).sum()))
    for lost in inputs.select(owned & model.placement.absent):
        cause = "record-lost" if model.fates.needed_by[lost] == inputs.describes[lost] else "target-lost"
        yield fail(f"{model.label(lost)} {model.fates.reason(lost)}, but is not in the output", cause=cause)
    collectable = model.fates.free & ~model.fates.needed & model.fates.collects
    for record in inputs.select(collectable & at(collectable & ~inputs.mergeable, inputs.describes)):
        target = inputs[inputs.describes[record]]
        if model.placement.absent[target] and model.placed[record]:
            yield fail(f"{model.label(record)} is in the output, but its {target.section} is not", cause="orphan")
        elif model.placement.absent[target] and model.placement.absent[record]:
            yield ok()
        elif model.placed[target] and model.placement.absent[record] and not record.mergeable:
            message = f"{model.label(record)} describes {target.section}, which was kept, but is not in the output"
            yield fail(message, cause="record-lost")
        elif model.placed[target] and _only_records_hold(model, target):
            message = f"{model.label(target)} was kept, though only its own record {record.section} refers to it"
            yield fail(message, cause="target-kept")


def _refusal(model: LinkModel) -> Findings:
    """A linker that collects a target but not its record then trips over the record, and refuses."""
    inputs = model.inputs
    if not model.link.files.only_objects or any(model.grounds_for_refusal()):
        return
    for record in inputs.select((inputs.describes >= 0) & model.fates.free):
        target = inputs[inputs.describes[record]]
        # A refusal that names neither section may have any cause.
        if not any(name and name in model.link.diagnostics for name in (record.name, target.name)):
            continue
        revived = inputs.get(model.fates.needed_by[target]) is record
        if revived or not (model.fates.needed[target] or record.section.allocated):
            state = "is live only through" if revived else "is dead, as is"
            message = f"{target} {state} its record {record.section}, and the link is refused"
            message += f": {model.link.complaint}"
            yield observed("refused", message) if revived else fail(message, cause="refused")
            return


def _only_records_hold(model: LinkModel, target: InputSection) -> bool:
    inputs = model.inputs
    plain = target.name.startswith((".text.", ".data.", ".rodata.")) and target.section.type == c.SHT_PROGBITS
    if not plain or model.request.partial_commands or not model.free_layout or not model.link.features("gc-sections"):
        return False
    rooted = inputs.has(c.SHF_GNU_RETAIN) | inputs.has_c_name | inputs.is_note | inputs.is_array | (inputs.group >= 0)
    visible = np.isin(np.arange(len(inputs)), inputs.symbol_section[inputs.definitions])
    held_otherwise = rooted | visible | model.referred_to(np.ones(len(inputs), bool))
    chained = target.describes or any(record.records for record in target.records)
    if chained or any(held_otherwise[one] for one in (target, *target.records)):
        return False
    return any(target.__index__() in model.fates.target[inputs.relocations_of(record)] for record in target.records)


@link_rule(
    "gabi.link-order-target-named",
    Level.WARNING,
    inferred_from(gabi("3.4")),
    breaks="a later link sorts and collects the section by the wrong target; strip and objcopy complain",
    show="readelf -SW {}",
)
@modelled
def link_order_target_named(model: LinkModel) -> Findings:
    """In the output, the sh_link of a SHF_LINK_ORDER section names the section that now holds its target.

    So `-r` keeps the flag, and does not join records whose targets it keeps apart. In a linked file
    the section of any one target will do, and a linker that removes the flag has left nothing wrong.
    """
    records = list(_placed_records(model))
    targets: dict[Section, set[int]] = {}
    for _, place, target in records:
        targets.setdefault(place.section, set()).add(target.section.index)
    unplaced = (
        model.inputs.has(c.SHF_LINK_ORDER) & ~model.placement.absent & ~at(model.placed, model.inputs.describes)
    ).any()
    for record, place, target in records:
        section = place.section
        where = f"{section} holds {model.label(record)}, whose target is in {target.section}"
        if not section.flags & c.SHF_LINK_ORDER:
            message = f"{where}, but has lost SHF_LINK_ORDER"
            yield fail(message, cause="flag-lost") if model.request.relocatable else observed("flag-removed", message)
        elif section.link == target.section.index or (
            not model.request.relocatable and section.link in targets[section]
        ):
            yield ok()
        elif model.request.relocatable or (not unplaced and section.name == record.name):
            cause = "stale" if section.link else "zero"
            if section.link in targets[section]:
                cause = "joined"
            yield fail(f"{where}, but has SHF_LINK_ORDER and sh_link {section.link}", cause=cause)
