"""SHF_LINK_ORDER in a link. A section with the flag is a record, and the one that it describes is its target."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from conformance import constants as c
from conformance.formats.elf import Section
from conformance.linkmodel import Need, modelled
from conformance.model.finding import Findings, fail, observed, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.citations import gabi
from conformance.rules.gabi._kinds import (
    SHOW_MARKERS,
    draft,
)

if TYPE_CHECKING:
    from conformance.linkmodel.fates import LinkModel
    from conformance.linkmodel.inputs import Piece
    from conformance.linkmodel.tracker import Place


def _placed_records(model: LinkModel) -> Iterator[tuple[Piece, Place, Place]]:
    for piece, place in model.placed():
        if (
            not piece.mergeable
            and piece.describes
            and not piece.describes.mergeable
            and (target := model.place(piece.describes))
        ):
            yield piece, place, target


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
    tables: dict[tuple[Section, Section], list[tuple[int, int, Piece]]] = {}
    for piece, place, target in _placed_records(model) if not model.script.present else ():
        tables.setdefault((place.section, target.section), []).append((target.offset, place.offset, piece))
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
    draft("3.4"),
    breaks="sanitizers, tracers and live patching: live code loses its metadata, or metadata points at nothing",
    show=SHOW_MARKERS,
)
@modelled
def link_order_shares_fate(model: LinkModel) -> Findings:
    """Garbage collection keeps or drops a SHF_LINK_ORDER section together with the one that it describes.

    A reference from the record does not keep its target alive. That last part is judged only where
    nothing else could have: no other reference, no group, no `__start_` name and no `-r`.
    """
    if model.link.refused and model.collects:
        yield from _refusal(model)
    for piece, reason in model.needed.items():
        if model.owner(piece) is Need.LINK_ORDER and piece in model.tracker.seen:
            yield ok()
        elif model.owner(piece) is Need.LINK_ORDER and model.gone(piece):
            cause = "record-lost" if reason.other is piece.describes else "target-lost"
            yield fail(f"{model.label(piece)} {reason}, but is not in the output", cause=cause)
    for piece in model.pieces if model.collects and model.understood else ():
        target = piece.describes
        if not target or target.mergeable or any(p in model.needed or not model.is_free(p) for p in (piece, target)):
            continue
        if model.gone(target) and model.place(piece):
            yield fail(f"{model.label(piece)} is in the output, but its {target.section} is not", cause="orphan")
        elif model.gone(target) and model.gone(piece):
            yield ok()
        elif model.place(target) and model.gone(piece) and not piece.mergeable:
            message = f"{model.label(piece)} describes {target.section}, which was kept, but is not in the output"
            yield fail(message, cause="record-lost")
        elif model.place(target) and _only_records_hold(model, target):
            message = f"{model.label(target)} was kept, though only its own record {piece.section} refers to it"
            yield fail(message, cause="target-kept")


def _refusal(model: LinkModel) -> Findings:
    """A linker that collects a target but not its record then trips over the record, and refuses."""
    from conformance.linkmodel.refusals import grounds_for_refusal

    if not model.inputs.complete or any(grounds_for_refusal(model)):
        return
    for piece in model.pieces:
        if not piece.describes or not model.is_free(piece):
            continue
        # A refusal that names neither section may have any cause.
        if not any(name and name in model.link.diagnostics for name in (piece.name, piece.describes.name)):
            continue
        reason = model.needed.get(piece.describes)
        if (reason and reason.other is piece) or not (reason or piece.section.allocated):
            state = "is live only through" if reason else "is dead, as is"
            message = f"{piece.describes} {state} its record {piece.section}, and the link is refused"
            yield fail(f"{message}: {model.link.complaint}", cause="refused")
            return


def _only_records_hold(model: LinkModel, target: Piece) -> bool:
    plain = target.name.startswith((".text.", ".data.", ".rodata.")) and target.section.type == c.SHT_PROGBITS
    if not plain or model.via_partial_link or not model.free_layout or not model.link.features("gc-sections"):
        return False
    held = any(r.target is target for record in target.records for r in model.references(record))
    for piece in (target, *target.records):
        rooted = piece.has(c.SHF_GNU_RETAIN) or piece.has_c_name or piece.is_note or piece.is_array or piece.bundle
        visible = any(not symbol.local for symbol in piece.symbols)
        chained = piece.describes if piece is target else piece.records
        if rooted or visible or chained or piece in model.referred_to:
            return False
    return held


@link_rule(
    "gabi.link-order-target-named",
    Level.WARNING,
    gabi("3.4"),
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
    unplaced = {
        p.name for p in model.pieces if p.has(c.SHF_LINK_ORDER) and not model.gone(p) and not model.place(p.describes)
    }
    for piece, place, target in records:
        section = place.section
        where = f"{section} holds {model.label(piece)}, whose target is in {target.section}"
        if not section.flags & c.SHF_LINK_ORDER:
            message = f"{where}, but has lost SHF_LINK_ORDER"
            yield fail(message, cause="flag-lost") if model.relocatable else observed("flag-removed", message)
        elif section.link == target.section.index or (not model.relocatable and section.link in targets[section]):
            yield ok()
        elif model.relocatable or (not unplaced and section.name == piece.name):
            cause = "joined" if section.link in targets[section] else "stale" if section.link else "zero"
            yield fail(f"{where}, but has SHF_LINK_ORDER and sh_link {section.link}", cause=cause)
