"""What a link tells the loader that it defines."""

from collections import defaultdict

import numpy as np

from conformance.arch.relocations import Dynamic
from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, counts_of, mask_of
from conformance.linkmodel.view import Aspect, OutputModel, with_output
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted, each_name
from conformance.rules.gabi._kinds import SHOW_DYNAMIC


@link_rule(
    "gabi.exports-as-declared",
    Level.ERROR,
    gabi("5.4"),
    breaks="other modules, which miss the symbol, or bind to one that is private",
    show=SHOW_DYNAMIC,
)
@with_output
def exports_as_declared(model: OutputModel) -> Findings:
    """`.dynsym` defines what the link must export, once, with its version, binding, type and size, and nothing hidden.

    The most constraining visibility of all mentions of a name counts, and so do a version script's `local` and
    `--exclude-libs`. A version that `.symver` gives wins over the script. Not judged: a name that two patterns
    claim, if linkers rank them differently. A symbol whose section is lost is left to `gabi.needed-section-survives`.
    """
    if not model.output.elf.segments_of_type(c.PT_DYNAMIC):
        return
    inputs, exports, table, choices = model.inputs, model.exports, model.image.symbols, model.fates.choices
    definition, row = model.placement.chosen, model.image.dynamic_symbols.definition
    section = at(inputs.symbol_section, definition, NONE)
    is_absolute = (at(inputs.symbols.shndx, definition, 0) == c.SHN_ABS) & model.symbols.defined
    kept = (at(model.placement.located, section) | is_absolute | model.symbols.common) & exports.judged
    required = [names for names, _ in exports.required(choices.libraries, dynamic=choices.dynamic)]
    # What is not loaded has no address to offer, and GNU ld leaves out the symbols of debug sections.
    wanted = mask_of(np.concatenate([row[:0], *required]), len(kept)) & kept & at(inputs.allocated, section, True)
    visibility = at(table.visibility, row, c.STV_HIDDEN)
    exported = kept & among(visibility, c.STV_DEFAULT, c.STV_PROTECTED)
    unversioned = at(inputs.symbols.version, definition, NONE) == NONE
    excluded = at(exports.excluded_files, at(inputs.symbols.file, definition, NONE)) & unversioned
    unprotected = exports.protected & (visibility == c.STV_DEFAULT) & model.request.shared
    problems = [
        (exported & excluded, "--exclude-libs hides {}, but .dynsym exports it", "excluded"),
        (wanted & ~exported, "{} must be exported, but .dynsym does not define it", "missing"),
        (exported & exports.hidden, "{} is hidden, but .dynsym exports it", "hidden"),
        (exported & exports.local, "the version script makes {} local, but .dynsym exports it", "local"),
        (exported & unprotected, "{} is protected, but not in .dynsym", "visibility"),
        *_changed_attributes(model, exported & (model.symbols.count == 1) & ~model.symbols.common, row),
    ]
    yield ok(int((exported & ~np.any([names for names, _, _ in problems], axis=0)).sum()))
    for names, problem, cause in problems:
        yield from each_name(model, names, problem, cause)
    yield from _versions(model, np.flatnonzero(exported & (exports.version != NONE)), row)
    yield from _repeats(model)


def _changed_attributes(model: OutputModel, judged: Mask, row: Ints) -> list[tuple[Mask, str, str]]:
    symbols, table, definition = model.inputs.symbols, model.image.symbols, model.placement.chosen
    kind, is_global = at(symbols.type, definition, 0), at(symbols.binding, definition, 0) == c.STB_GLOBAL
    retyped = among(kind, c.STT_OBJECT, c.STT_FUNC, c.STT_TLS) & (at(table.type, row, 0) != kind)
    resized = (kind == c.STT_OBJECT) & (at(table.size, row, 0) != at(symbols.size, definition, 0))
    weakened = is_global & (at(table.binding, row, 0) == c.STB_WEAK)
    return [
        (judged & retyped, "{} has another type in .dynsym", "type"),
        (judged & resized, "{} has another size in .dynsym", "size"),
        (judged & weakened, "{} is global, but weak in .dynsym", "binding"),
    ]


def _versions(model: OutputModel, names: Ints, row: Ints) -> Findings:
    table, texts = model.image.dynamic_symbols, model.symbols.versions.texts
    positions = {text: position for position, text in enumerate(texts)}
    indices, first, which = np.unique(table.version_index[row[names]], return_index=True, return_inverse=True)
    found = [table.version(row[names[one]]) for one in first.tolist()]
    # A program's definition may take over the version under which a library's users know the name.
    numbers = np.array([NONE if one.library else positions.get(one.name, len(texts)) for one in found], np.int64)
    wrong = (numbers[which] != model.exports.version[names]) & (numbers[which] != NONE) if len(indices) else names < 0
    for position, count in counted(np.flatnonzero(wrong).tolist()):
        name, given = names[position], found[which[position]].name or "no version"
        wanted = texts[model.exports.version[name]] or "no version"
        message = f"{model.inputs.names.texts[name]} must be exported with {wanted}, but has {given}"
        yield fail(message, cause="version", count=count)


def _repeats(model: OutputModel) -> Findings:
    """A loader finds only one of two entries that have one name and version, or that are both the default."""
    table = model.image.dynamic_symbols
    symbols, judged = table.symbols, model.exports.judged[table.symbols.name]
    rows = np.flatnonzero(table.exported & judged)
    rows = rows[counts_of(symbols.name[rows], len(model.inputs.names))[symbols.name[rows]] > 1].tolist()
    addresses: dict[tuple[int, str | None], list[int]] = defaultdict(list)
    for row in rows:
        name, version = int(symbols.name[row]), table.version(row).name
        for key in [(name, version), *([(name, None)] if version and not table.hidden[row] else [])]:
            addresses[key].append(int(symbols.value[row]))
    repeated = [name for (name, _), own in addresses.items() if len(own) > 1]
    rivals = mask_of([name for (name, _), own in addresses.items() if len(set(own)) > 1], len(model.inputs.names))
    yield from each_name(model, rivals, ".dynsym defines {} twice", "twice")
    harmless = mask_of(repeated, len(rivals)) & ~rivals
    yield from each_name(model, harmless, ".dynsym defines {} twice, at one address", "twice", Level.WARNING)


@link_rule(
    "gabi.copy-keeps-aliases",
    Level.ERROR,
    inferred_from(gabi("8.2")),
    breaks="the library, which goes on using its own variable while the program uses the copy",
    show="readelf -rW --dyn-syms {}",
)
@with_output
def copy_keeps_aliases(model: OutputModel) -> Findings:
    """A program that copies a library's variable exports it, at the copy, under each name that the library uses.

    The library looks up each of those names, and must find the copy. Not judged: an alias that no dynamic relocation
    of the library names, one that the program or another library defines too, and one that is protected.
    """
    image, libraries = model.image, model.inputs.libraries
    theirs, ours = libraries.symbols, image.dynamic_symbols
    for entry in np.flatnonzero((image.kind == Dynamic.COPY) & (image.symbol >= 0)).tolist():
        copied, address = int(image.symbol[entry]), int(image.address[entry])
        version = ours.version(copied).name
        sources = [
            row for row in libraries.definitions_of(ours.symbols.name[copied]) if libraries.version(row).name == version
        ]
        if len(sources) != 1 or model.doubts.about(Aspect.LIBRARIES):
            continue
        yield ok()
        for alias in _aliases_in_use(model, sources[0]):
            if any(ours.symbols.value[row] == address for row in ours.definitions_of(theirs.name[alias])):
                yield ok()
            else:
                library, texts = libraries.files[theirs.file[alias]].name, model.inputs.names.texts
                copy = f"{texts[theirs.name[sources[0]]]} is copied to {address:#x}"
                message = (
                    f"{copy}, but its alias {texts[theirs.name[alias]]}, which {library} uses, is not exported there"
                )
                yield fail(message, cause="alias-missing")


def _aliases_in_use(model: OutputModel, source: int) -> list[int]:
    libraries, symbols = model.inputs.libraries, model.inputs.libraries.symbols
    own = symbols.file == symbols.file[source]
    same_place = own & (symbols.value == symbols.value[source]) & (symbols.shndx == symbols.shndx[source])
    aliases = np.flatnonzero(same_place & libraries.exported & (symbols.name != symbols.name[source]))
    if not len(aliases):
        return []
    elf = libraries.files[symbols.file[source]].elf
    indices = [libraries.tables.decode([one.entries], one.explicit)[1] for one in dynamic.relocation_tables(elf)]
    used = np.isin(aliases - np.argmax(own), np.concatenate([aliases[:0], *indices]))
    is_variable = (symbols.type[aliases] == c.STT_OBJECT) & (symbols.visibility[aliases] == c.STV_DEFAULT)
    names = symbols.name[aliases]
    is_free = (model.symbols.count[names] == 0) & model.exports.judged[names]
    return [
        alias
        for alias in aliases[used & is_variable & is_free].tolist()
        if all(own[row] for row in libraries.definitions_of(symbols.name[alias]))
    ]
