"""The bytes of the sections that a link keeps: copied, aligned, expanded and relocated."""

from __future__ import annotations

from typing import TYPE_CHECKING

from conformance import constants as c
from conformance.linkmodel import Need, modelled
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.citations import gabi
from conformance.rules.gabi._kinds import (
    SHOW_LAYOUT,
    SHOW_MARKERS,
)

if TYPE_CHECKING:
    from conformance.linkmodel.fates import LinkModel
    from conformance.linkmodel.inputs import Piece
    from conformance.linkmodel.resolution import Reference


@link_rule(
    "gabi.contents-copied",
    Level.ERROR,
    gabi("3.8"),
    breaks="the program, whose data is not what the object says",
    show=SHOW_MARKERS,
)
@modelled
def contents_copied(model: LinkModel) -> Findings:
    """A kept input section is in the output once, with every byte that no relocation touches unchanged.

    Linking concatenates sections. Only those with a marker are judged; not mergeable ones, nor code
    that a linker may relax.
    """
    tracker = model.tracker
    for piece, place in model.placed():
        if not model.marked(piece) or piece.mergeable or not tracker.is_verbatim(piece):
            continue
        if (count := tracker.occurrences[tracker.markers[piece][1]]) > tracker.written[tracker.markers[piece][1]]:
            yield fail(f"{model.label(piece)} is in the output {count} times", cause="repeated")
        elif not tracker.matches(piece, place):
            yield fail(f"the bytes at {place} are not those of {model.label(piece)}", cause="changed")
        else:
            yield ok()


@link_rule(
    "gabi.input-alignment-honoured",
    Level.ERROR,
    gabi("3.8"),
    breaks="aligned loads fault, and tables that are walked in fixed steps are misread",
    show=SHOW_LAYOUT,
)
@modelled
def input_alignment_honoured(model: LinkModel) -> Findings:
    """Each input section keeps its alignment, and the section that it joins has at least that alignment.

    The gABI demands this for unrecognized sections, and sh_addralign means the same for all. Not judged:
    mergeable sections, and links with a script, which can override alignment.
    """
    for piece, place in model.placed() if not model.script.present and model.understood else ():
        alignment, section = piece.alignment, place.section
        if alignment == 1 or alignment & (alignment - 1) or piece.mergeable:
            continue
        what = f"{model.label(piece)} needs alignment {alignment}"
        if place.address % alignment:
            yield fail(f"{what}, but is at {place.address:#x} ({place})", cause="misaligned")
        elif section.alignment < alignment and not section.flags & c.SHF_COMPRESSED and piece.unrecognized:
            yield fail(f"{what}, but {section} has sh_addralign {section.alignment}", cause="output-alignment")
        elif section.alignment < alignment and not section.flags & c.SHF_COMPRESSED and model.relocatable:
            yield fail(f"{what}, but -r gave {section} sh_addralign {section.alignment}", cause="output-alignment")
        else:
            yield ok()


@link_rule(
    "gabi.compressed-input-expanded",
    Level.ERROR,
    gabi("3.7"),
    breaks="whoever reads the section finds a compressed stream, perhaps overwritten by relocations",
    feature="compressed-input",
    show=SHOW_LAYOUT,
)
@modelled
def compressed_input_expanded(model: LinkModel) -> Findings:
    """A SHF_COMPRESSED input is expanded before it is relocated or joined, whatever its name.

    The output may be compressed again, if its flag says so. A linker that cannot read even compressed
    debug sections is `unsupported`.
    """
    for piece in model.needed:
        if model.owner(piece) is not Need.COMPRESSED:
            continue
        if piece in model.tracker.seen:
            yield ok()
        elif model.gone(piece) and model.output:
            packed = piece.elf.raw_data(piece.section)[:32]
            plain = [s for s in model.output.sections_named(piece.name) if not s.flags & c.SHF_COMPRESSED]
            if raw := [section for section in plain if packed in model.output.raw_data(section)]:
                yield fail(f"{raw[0]} holds {piece} still compressed, but has no SHF_COMPRESSED", cause="raw")
            else:
                yield fail(f"the expanded contents of {model.label(piece)} are not in the output", cause="lost")


@link_rule(
    "gabi.references-resolve",
    Level.ERROR,
    gabi("6"),
    breaks="the program follows a wrong pointer",
    show=SHOW_LAYOUT,
)
@modelled
def references_resolve(model: LinkModel) -> Findings:
    """A relocated data word in a kept section holds the address at which its target ended up.

    This applies to sections of unknown type too. A target that shares its marker, as folded code does,
    must have its bytes at that address, and its own words must be right there. Only plain absolute
    and PC-relative relocations are read, and none that is left to the dynamic linker's symbol lookup.
    """
    from conformance.linkmodel.words import expected, place_at, stored_at

    waiting = [(p, place) for p, place in model.placed() if not p.mergeable and not model.lost_contest(p)]
    followed: set[Piece] = set()
    for piece, place in waiting:
        for reference in model.references(piece) if model.holds_plain_words(piece) else ():
            target, value = reference.target, stored_at(model, place, reference.relocation)
            if value is None or target.mergeable or not model.is_plain(reference):
                continue
            if (right := expected(model, reference)) is not None:
                wrong = (
                    f"{reference} holds {value:#x}, but {reference.symbol} in {model.label(target)} gives {right:#x}"
                )
                yield ok() if value == right else fail(wrong, cause="wrong-address")
            elif _has_twins(model, reference):
                there = place_at(model, value - reference.offset)
                if not there or not model.tracker.matches(target, there):
                    message = f"{reference} holds {value:#x}, where the bytes of {model.label(target)} are not"
                    yield fail(message, cause="wrong-bytes")
                elif target not in followed:
                    followed.add(target)
                    waiting.append((target, there))
                    yield ok()


def _has_twins(model: LinkModel, reference: Reference) -> bool:
    """Whether the target is known only by a marker that it shares, and the word is wide enough to follow."""
    source, target, form = reference.source, reference.target, reference.relocation.form
    shared = model.marked(target) and target in model.tracker.seen and not model.place(target)
    live = source.section.allocated and target.section.allocated and source in model.needed and target in model.needed
    contested = target.bundle and len(target.bundle.copies) > 1
    return bool(shared and live and not contested and form and form.width == source.elf.word_size)


@link_rule(
    "gabi.merged-references-resolve",
    Level.ERROR,
    gabi("3.4"),
    breaks="the program reads another string or constant than the one that it named",
    show=SHOW_LAYOUT,
)
@modelled
def merged_references_resolve(model: LinkModel) -> Findings:
    """A reference into a SHF_MERGE section leads to an equal element, merged or not.

    The pointer is followed and the bytes are compared up to the element's end. Elements with
    relocations are equal only if they are so after relocation. Whether anything is merged is the linker's choice.
    """
    from conformance.linkmodel.words import element_problem

    for piece, _ in model.placed():
        if piece.mergeable or piece not in model.needed or not piece.section.allocated:
            continue
        for reference in model.references(piece) if model.holds_plain_words(piece) else ():
            target = reference.target
            if target.mergeable and target.section.allocated and model.is_free(target) and model.is_plain(reference):
                problem = element_problem(model, reference)
                if problem is not None:
                    yield fail(f"{reference} {problem[1]}", cause=problem[0]) if problem[0] else ok()
