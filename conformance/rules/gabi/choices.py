"""What linkers do where no rule decides. These rules observe, and never fail."""

from __future__ import annotations

from typing import TYPE_CHECKING

from conformance import constants as c
from conformance.linkmodel import modelled
from conformance.model.finding import Findings, observed
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.citations import gabi, practice
from conformance.rules.gabi._kinds import (
    DEFINED_FLAGS,
    SHOW_LAYOUT,
    SHOW_MARKERS,
)

if TYPE_CHECKING:
    from conformance.linkmodel.fates import LinkModel
    from conformance.linkmodel.inputs import Piece


_OPEN = practice("The gABI leaves this open, and linkers differ")


def _fate(model: LinkModel, pieces: list[Piece]) -> Findings:
    kept = [model.label(piece) for piece in pieces if model.marked(piece) and piece in model.tracker.seen]
    gone = [model.label(piece) for piece in pieces if model.marked(piece) and model.gone(piece)]
    if kept or gone:
        parts = [f"{verb} {', '.join(names[:4])}" for verb, names in (("keeps", kept), ("drops", gone)) if names]
        yield observed("partly-kept" if kept and gone else "kept" if kept else "dropped", "; ".join(parts))


@link_rule("gabi.collection-choice", Level.NOTE, _OPEN, show=SHOW_MARKERS)
@modelled
def collection_choice(model: LinkModel) -> Findings:
    """Garbage collection may keep or drop a section that nothing obliges it to keep.

    The gABI names no roots. Linkers differ on unloaded sections, unused strings, names that are C
    identifiers, `__start_` references, what unloaded notes point at, and SHF_GNU_RETAIN without the GNU OS ABI.
    """
    if model.collects and model.understood:
        yield from _fate(model, [piece for piece in model.pieces if model.is_free(piece) and piece not in model.needed])


@link_rule("gabi.undecided-section-choice", Level.NOTE, _OPEN, show=SHOW_MARKERS)
@modelled
def undecided_section_choice(model: LinkModel) -> Findings:
    """A linker may keep, drop or refuse a section for which no linking rule exists.

    Such are: unassigned generic, processor and user types; SHF_EXCLUDE with SHF_ALLOC; a record outside
    the losing group of its target; and COMDAT groups with nameless signatures or unknown flags.
    """
    yield from _fate(model, [piece for piece in model.pieces if piece in model.optional])


@link_rule("gabi.undefined-flag-choice", Level.NOTE, _OPEN, show="readelf -tW {}")
@modelled
def undefined_flag_choice(model: LinkModel) -> Findings:
    """A linker may clear, copy or act on a section flag that has no meaning yet.

    This is what a newly assigned flag would meet in deployed linkers. The choice also says whether the
    flag splits a section from others of its name.
    """
    for piece in model.pieces:
        bits = piece.section.flags & ~DEFINED_FLAGS or piece.unknown_flags
        if bits and model.gone(piece):
            yield observed("dropped", f"{model.label(piece)}, with the flag {bits:#x}, is not in the output")
        elif bits and (place := model.place(piece)):
            choice = "leaked" if place.section.flags & bits else "cleared"
            others = {model.place(p) for p in model.inputs.by_name[piece.name][:8] if p is not piece}
            if homes := {other.section for other in others if other}:
                choice += "-joined" if place.section in homes else "-split"
            message = f"{model.label(piece)}, with the flag {bits:#x}, is in {place.section}"
            yield observed(choice, f"{message}, whose flags are {place.section.flags:#x}")


@link_rule("gabi.merge-choice", Level.NOTE, gabi("3.4"), show=SHOW_MARKERS)
@modelled
def merge_choice(model: LinkModel) -> Findings:
    """A linker may merge the equal elements of SHF_MERGE sections, or leave them.

    No object may depend on either. The choice is read from a marker that several mergeable inputs share.
    A section whose entry size is 0 is faulty; a linker may leave it whole or split it into bytes.
    """
    tracker = model.tracker
    for piece in tracker.markers:
        if piece.mergeable and not piece.section.entry_size and not model.collects and model.output:
            choice, fate = ("split", "was taken apart") if model.gone(piece) else ("unmerged", "is intact")
            yield observed(choice, f"{model.label(piece)} has SHF_MERGE with an entry size of 0, and {fate}")
    for text in dict.fromkeys(marker for piece, (_, marker) in tracker.markers.items() if piece.has(c.SHF_MERGE)):
        written, found = tracker.written[text], tracker.occurrences[text]
        if written > 1 and found:
            message = f"the inputs have {written} copies of {text.decode()}, and the output has {found}"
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
    from conformance.linkmodel.words import stored, truncated

    for piece in model.tracker.markers:
        for reference in model.references(piece) if not piece.section.allocated and model.is_free(piece) else ():
            target, relocation = reference.target, reference.relocation
            if not model.gone(target):
                continue
            if model.gone(piece):
                yield observed(
                    "section-dropped", f"{model.label(piece)}, which refers to the removed {target}, goes too"
                )
            elif (value := stored(model, piece, relocation)) is not None:
                names = {truncated(reference.offset, relocation): "addend", 0: "zero", 1: "one"}
                names |= {truncated(-1, relocation): "minus-one", truncated(-2, relocation): "minus-two"}
                for twin in model.winner(target.bundle.copies).members if target.bundle else ():
                    if place := model.place(twin):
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
    tables = model.inputs.by_name.get(".sframe", [])
    if model.output and any(model.lost_contest(r.target) for table in tables for r in model.references(table)):
        given = sum(table.section.size for table in tables)
        size = sum(section.size for section in model.output.sections_named(".sframe"))
        choice = "concatenated" if size >= given else "merged" if size else "dropped"
        yield observed(choice, f"{len(tables)} inputs have {given} bytes of .sframe, and the output has {size}")


@link_rule("gabi.refusal-choice", Level.NOTE, _OPEN)
@modelled
def refusal_choice(model: LinkModel) -> Findings:
    """A linker may refuse inputs that are invalid, or for which no linking rule exists.

    This names the ground that the inputs give, without reading the linker's message. A generated case
    names this rule, so that a refusal with a ground is not held against the linker.
    """
    if model.link.refused:
        from conformance.linkmodel.refusals import grounds_for_refusal

        for choice, message in grounds_for_refusal(model):
            yield observed(choice, f"the link is refused; {message}")
            break
