"""What garbage collection must leave: retained, reached and enclosed sections, and notes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from conformance import constants as c
from conformance.linkmodel import Need, model_of, modelled
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.citations import gnu_extension, practice
from conformance.rules.gabi._kinds import (
    SHOW_MARKERS,
    gives_retain_its_meaning,
)

if TYPE_CHECKING:
    from conformance.linkmodel.fates import LinkModel
    from conformance.linkmodel.inputs import Piece


@link_rule(
    "gabi.retained-section-survives",
    Level.ERROR,
    gnu_extension("GNU as manual, .section flag R (SHF_GNU_RETAIN)"),
    breaks="programs that mark data `__attribute__((retain))` lose it",
    show=SHOW_MARKERS,
)
@modelled
def retained_section_survives(model: LinkModel) -> Findings:
    """A section with SHF_GNU_RETAIN survives garbage collection, also after a partial link.

    The flag makes its section a root. A `-r` link must therefore pass the flag on; the OS ABI of its
    output is left to `gabi.retain-needs-gnu-osabi`. Not flagged: an object whose EI_OSABI is neither GNU nor FreeBSD,
    a COMDAT copy that loses, a section that a script discards, and one that SHF_LINK_ORDER ties to another.
    """
    if not model.output or not any(piece.retained for piece in model.pieces):
        return
    for piece, reason in model.needed.items():
        if reason.need is not Need.RETAINED:
            continue
        if model.gone(piece):
            culprit = next(filter(None, (_disarmed(model_of(link), piece) for link in model.partial_links)), "")
            message = f"{model.label(piece)} has SHF_GNU_RETAIN, but is not in the output"
            yield fail(f"{message}: {culprit}", cause="flag-lost") if culprit else fail(message, cause="lost")
        elif model.relocatable and (culprit := _unflagged(model, piece)):
            yield fail(f"{model.label(piece)} has SHF_GNU_RETAIN, but {culprit}", cause="flag-lost")
        elif piece in model.tracker.seen:
            yield ok()
        elif piece.section.size:
            yield not_checked(f"{piece} has no symbol or contents by which to find it", cause="untraceable")


def _unflagged(partial: LinkModel, piece: Piece) -> str:
    place = partial.place(partial.inputs.by_section.get(piece.section))
    if place and not place.section.flags & c.SHF_GNU_RETAIN:
        return f"-r wrote {place.section} of {partial.link.command.output} without the flag"
    return ""


def _disarmed(partial: LinkModel, piece: Piece) -> str:
    """How a partial link took the flag's effect away, if it did."""
    output, name = partial.output, partial.link.command.output
    if output and piece.section in partial.inputs.by_section and not gives_retain_its_meaning(output):
        return _unflagged(partial, piece) or f"-r gave {name} EI_OSABI {output.osabi}, where the flag means nothing"
    return _unflagged(partial, piece)


@link_rule(
    "gabi.needed-section-survives",
    Level.ERROR,
    practice(
        "GNU ld manual, --gc-sections: only sections that no root reaches are removed",
        "https://sourceware.org/binutils/docs/ld/Options.html",
    ),
    breaks="the program, which lacks code or data that it uses",
    show=SHOW_MARKERS,
)
@modelled
def needed_section_survives(model: LinkModel) -> Findings:
    """An input section is in the output, unless garbage collection found nothing that reaches it.

    The roots are the entry point, `-u` symbols, exported symbols, constructor arrays, retained sections
    and notes; relocations in loaded sections lead on from them. Keeping more is never flagged. Sections
    that linkers rewrite, such as `.eh_frame`, are not followed.
    """
    return model.survival(Need.REACHED)


@link_rule(
    "gabi.note-survives",
    Level.WARNING,
    practice("GNU ld and LLD treat SHT_NOTE sections outside groups as roots"),
    breaks="whoever reads the note: nothing in the program refers to one",
    show=SHOW_MARKERS,
)
@modelled
def note_survives(model: LinkModel) -> Findings:
    """A note outside any group is kept, and a loaded note keeps what it points at.

    A note in a group, or with SHF_LINK_ORDER, follows its group or section. What an unloaded note
    points at may go. Not judged: links with a script, and the GNU notes that linkers merge or replace.
    """
    return model.survival(Need.NOTE)


@link_rule(
    "gabi.start-stop-keeps-sections",
    Level.ERROR,
    gnu_extension("GNU ld manual, -z nostart-stop-gc", "https://sourceware.org/binutils/docs/ld/Options.html"),
    breaks="tables built from `__start_` and `__stop_` symbols lose their entries",
    show=SHOW_MARKERS,
)
@modelled
def start_stop_keeps_sections(model: LinkModel) -> Findings:
    """Under `-z nostart-stop-gc`, a live reference to `__start_X` or `__stop_X` keeps every section X.

    Linkers differ in their default, so a link without the option is not judged. Nor are sections in
    a group or with SHF_LINK_ORDER.
    """
    return model.survival(Need.START_STOP)


@link_rule(
    "gabi.start-stop-enclose-sections",
    Level.ERROR,
    gnu_extension("GNU ld manual, Input Section Example: __start_SECNAME and __stop_SECNAME"),
    breaks="a loop from `__start_X` to `__stop_X` misses entries",
    show=f"readelf -sSW {{}}; {SHOW_MARKERS}",
)
@modelled
def start_stop_enclose_sections(model: LinkModel) -> Findings:
    """`__start_X` and `__stop_X` enclose every loaded input section named X that is in the output.

    Programs rely on this even when the inputs differ in flags, as constant and writable entries do.
    The values are read from the relocated words. Links with a script are not judged.
    """
    from conformance.linkmodel.words import stored

    bounds: dict[str, int] = {}
    for piece, _ in model.placed() if model.free_layout else ():
        for relocation in piece.relocations if model.enclosed_names(piece) and model.holds_plain_words(piece) else ():
            symbol, form = relocation.symbol, relocation.form
            if symbol and form and form.width == piece.elf.word_size and symbol.name not in model.inputs.definitions:
                value = stored(model, piece, relocation)
                if value is not None and piece in model.needed and model.enclosed_name(symbol.name):
                    bounds[symbol.name] = value - relocation.addend
    for symbol_name, value in bounds.items():
        for piece in model.inputs.by_name.get(model.enclosed_name(symbol_name), []):
            place = model.place(piece)
            if not place or not piece.has_c_name or not piece.section.allocated or piece.mergeable:
                continue
            start, end = place.address, place.address + piece.section.size
            if value <= start if symbol_name.startswith("__start_") else value >= end:
                yield ok()
            else:
                message = f"{symbol_name} is {value:#x}, which leaves out {model.label(piece)} at {start:#x}..{end:#x}"
                yield fail(message, cause="outside")
