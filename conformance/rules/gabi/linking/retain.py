"""What garbage collection must leave: retained, reached and enclosed sections, and notes."""

from conformance.base import constants as c
from conformance.formats.section_kinds import gives_retain_its_meaning
from conformance.linkmodel.view import InputSection, LinkModel, Need, OutputModel, model_of, modelled, with_output
from conformance.model.citations import as_manual, inferred_from, ld_manual, practice
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import SHOW_MARKERS
from conformance.rules.gabi.linking._survival import survival


@link_rule(
    "gabi.retained-section-survives",
    Level.ERROR,
    as_manual(".section flag R (SHF_GNU_RETAIN)"),
    breaks="programs that mark data `__attribute__((retain))` lose it",
    show=SHOW_MARKERS,
    feature="gc-retain",
)
@modelled
def retained_section_survives(model: LinkModel) -> Findings:
    """A section with SHF_GNU_RETAIN survives garbage collection, also after a partial link.

    The flag makes its section a root. A `-r` link must therefore pass the flag on; the OS ABI of its
    output is left to `gabi.retain-needs-gnu-osabi`. Not flagged: an object whose EI_OSABI is neither GNU nor FreeBSD,
    a COMDAT copy that loses, a section that a script discards, and one that SHF_LINK_ORDER ties to another.
    """
    if not model.output or not model.inputs.retained.any():
        return
    for retained in model.inputs.select(model.fates.need == Need.RETAINED):
        what = f"{model.label(retained)} has SHF_GNU_RETAIN, but"
        if model.placement.absent[retained]:
            culprit = next(filter(None, (_disarmed(model_of(link), retained) for link in model.link.partial_links)), "")
            message = f"{what} is not in the output"
            yield fail(f"{message}: {culprit}", cause="flag-lost") if culprit else fail(message, cause="lost")
        elif model.request.relocatable and (culprit := _unflagged(model, retained)):
            yield fail(f"{what} {culprit}", cause="flag-lost")
        elif model.placement.found[retained]:
            yield ok()
        elif retained.section.size:
            yield not_checked(f"{retained} has no symbol or contents by which to find it", cause="untraceable")


def _unflagged(partial: LinkModel, retained: InputSection) -> str:
    place = partial.place(partial.inputs.find(retained.file, retained.section))
    if place and not place.section.flags & c.SHF_GNU_RETAIN:
        return f"-r wrote {place.section} of {partial.link.command.output} without the flag"
    return ""


def _disarmed(partial: LinkModel, retained: InputSection) -> str:
    """How a partial link took the flag's effect away, if it did."""
    output, name = partial.output.elf if partial.output else None, partial.link.command.output
    if output and partial.inputs.find(retained.file, retained.section) and not gives_retain_its_meaning(output):
        return _unflagged(partial, retained) or f"-r gave {name} EI_OSABI {output.osabi}, where the flag means nothing"
    return _unflagged(partial, retained)


@link_rule(
    "gabi.needed-section-survives",
    Level.ERROR,
    practice(
        "GNU ld manual, --gc-sections: only sections that no root reaches are removed",
        "https://sourceware.org/binutils/docs-2.46/ld/Options.html",
    ),
    breaks="the program, which lacks code or data that it uses",
    show=SHOW_MARKERS,
)
@modelled
def needed_section_survives(model: LinkModel) -> Findings:
    """An input section is in the output, unless garbage collection found nothing that reaches it.

    The roots are the entry point, the symbols of `-u`, `-init` and `-fini`, constructor arrays, `KEEP()`, retained
    sections and notes, and what the output must export: for `-shared`, `--export-dynamic`, a dynamic list or a
    library's own references, less what a version script hides. Relocations in loaded sections lead on from them,
    after `--wrap` and `--defsym`. Keeping more is never flagged. Sections that linkers rewrite are not followed.
    """
    return survival(model, Need.REACHED)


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
    return survival(model, Need.NOTE)


@link_rule(
    "gabi.start-stop-keeps-sections",
    Level.ERROR,
    ld_manual("-z nostart-stop-gc"),
    breaks="tables built from `__start_` and `__stop_` symbols lose their entries",
    show=SHOW_MARKERS,
)
@modelled
def start_stop_keeps_sections(model: LinkModel) -> Findings:
    """Under `-z nostart-stop-gc`, a live reference to `__start_X` or `__stop_X` keeps every section X.

    Linkers differ in their default, so a link without the option is not judged. Nor are sections in
    a group or with SHF_LINK_ORDER.
    """
    return survival(model, Need.START_STOP)


@link_rule(
    "gabi.start-stop-enclose-sections",
    Level.ERROR,
    inferred_from(
        ld_manual("Orphan Sections: those of one name are combined, and get __start_ and __stop_", "Orphan-Sections")
    ),
    breaks="a loop from `__start_X` to `__stop_X` misses entries",
    show=f"readelf -sSW {{}}; {SHOW_MARKERS}",
)
@with_output
def start_stop_enclose_sections(model: OutputModel) -> Findings:
    """`__start_X` and `__stop_X` enclose every loaded input section named X that is in the output.

    The manual defines them for one output section. Programs rely on them even when the inputs differ in flags, as
    constant and writable entries do.
    The values are read from the program's own references. Links with a script are not judged.
    """
    inputs, uses = model.inputs, model.symbols.uses_of_bounds
    if not model.free_layout or model.request.relocatable:
        return
    placement, enclosable = model.placement, inputs.has_c_name & inputs.allocated & ~inputs.thread_local
    for name in sorted({inputs.symbol_name(symbol) for symbol in set(inputs.relocations.symbol[uses].tolist())}):
        if (value := model.references.value_of(name)) is None:
            continue
        members = inputs.called(model.symbols.enclosed_name(name))
        for member in inputs.select(members[(enclosable & placement.located & (placement.size > 0))[members]]):
            start, end = int(placement.address[member]), int(placement.address[member] + placement.size[member])
            if value <= start if name.startswith("__start_") else value >= end:
                yield ok()
            else:
                message = f"{name} is {value:#x}, which leaves out {model.label(member)} at {start:#x}..{end:#x}"
                yield fail(message, cause="outside")
