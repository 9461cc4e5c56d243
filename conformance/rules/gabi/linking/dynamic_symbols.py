"""What a link tells the loader about its symbols and libraries."""

import numpy as np

from conformance import constants as c
from conformance.formats.dynamic import needed_libraries, soname
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, mask_of
from conformance.linkmodel.exports import exports, hidden_by_script
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.targets import is_reserved
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted
from conformance.rules.citations import gabi, inferred_from

_SHOW = "readelf -d --dyn-syms -W {}"


def _judged(model: LinkModel) -> Proof | None:
    proof = model.proof
    return proof if proof and model.understood and proof.output.elf.segments_of_type(c.PT_DYNAMIC) else None


def _named(model: LinkModel, names: Mask, problem: str, cause: str, level: Level | None = None) -> Findings:
    for name, count in counted(np.flatnonzero(names).tolist()):
        yield fail(problem.replace("{}", model.inputs.names.texts[name]), cause=cause, count=count, level=level)


@link_rule(
    "gabi.exports-as-declared",
    Level.ERROR,
    gabi("5.4"),
    breaks="other modules, which miss the symbol, or bind to one that is private",
    show=_SHOW,
)
@modelled
def exports_as_declared(model: LinkModel) -> Findings:
    """`.dynsym` defines what the link must export, with its binding, type and size, and nothing that is hidden.

    The most constraining visibility of all mentions of a name counts, and so do a version script's `local` and
    `--exclude-libs=ALL`. A symbol whose section is lost is left to `gabi.needed-section-survives`.
    """
    if not (proof := _judged(model)):
        return
    inputs, symbols, table, size = model.inputs, model.inputs.symbols, proof.image.symbols, len(model.inputs.names)
    definition, row = proof.witness.chosen, proof.output.dynamic_symbols.first_definition
    kept = (
        at(proof.witness.sure, at(inputs.symbol_home, definition, -1))
        & ~proof.targets.unclear
        & ~proof.targets.linker_defines
    )
    wanted = mask_of(np.concatenate([row[:0], *(names for names, _ in exports(model))]), size) & kept
    # What is not loaded has no address to offer, and GNU ld leaves out the symbols of debug sections.
    wanted &= at(inputs.allocated, at(inputs.symbol_home, definition, -1))
    exported = kept & (row >= 0) & np.isin(at(table.visibility, row, 0), (c.STV_DEFAULT, c.STV_PROTECTED))
    mentions = inputs.sure_files[symbols.file] & ~symbols.local
    hidden = mask_of(symbols.name[mentions & np.isin(symbols.visibility, (c.STV_HIDDEN, c.STV_INTERNAL))], size)
    protected = (
        mask_of(symbols.name[mentions & (symbols.visibility == c.STV_PROTECTED)], size) & model.link.command.shared
    )
    sole = exported & (proof.targets.candidate_count == 1)
    kind, binding = at(symbols.type, definition, 0), at(symbols.binding, definition, 0)
    plain = np.isin(kind, (c.STT_OBJECT, c.STT_FUNC, c.STT_TLS))
    problems = [
        (exported & _excluded(model, definition), "--exclude-libs hides {}, but .dynsym exports it", "excluded"),
        (wanted & ~exported, "{} must be exported, but .dynsym does not define it", "missing"),
        (exported & hidden, "{} is hidden, but .dynsym exports it", "hidden"),
        (exported & hidden_by_script(model), "the version script makes {} local, but .dynsym exports it", "local"),
        (
            exported & protected & (at(table.visibility, row, 0) == c.STV_DEFAULT),
            "{} is protected, but not in .dynsym",
            "visibility",
        ),
        (sole & plain & (at(table.type, row, 0) != kind), "{} has another type in .dynsym", "type"),
        (
            sole & (kind == c.STT_OBJECT) & (at(table.size, row, 0) != at(symbols.size, definition, 0)),
            "{} has another size in .dynsym",
            "size",
        ),
        (
            sole & (binding == c.STB_GLOBAL) & (at(table.binding, row, 0) == c.STB_WEAK),
            "{} is global, but weak in .dynsym",
            "binding",
        ),
    ]
    yield ok(int((exported & ~np.any([names for names, _, _ in problems], axis=0)).sum()))
    for names, problem, cause in problems:
        yield from _named(model, names, problem, cause)


def _excluded(model: LinkModel, definition: Ints) -> Mask:
    """By name. Linkers differ on whether a list of exports overrides the option."""
    command, inputs = model.link.command, model.inputs
    lists = command.values("version-script", "dynamic-list", "export-dynamic-symbol", "export-dynamic-symbol-list")
    applies = "ALL" in command.values("exclude-libs") and command.shared and not lists
    members = np.array([applies and file.path is None for file in inputs.files], bool)
    return at(members, at(inputs.symbols.file, definition, NONE))


@link_rule(
    "gabi.imports-as-declared",
    Level.ERROR,
    inferred_from(gabi("8.4")),
    breaks="the loader, which refuses a program that could run, or lets one run that cannot",
    show=_SHOW,
)
@modelled
def imports_as_declared(model: LinkModel) -> Findings:
    """An import is weak if and only if its references are, and DT_NEEDED names its library, in command order.

    A library goes by its DT_SONAME, or with none by its file's name. An import has default visibility, and a library's
    function does not become a definition. A shared object should leave an undefined weak symbol to the loader, which
    is a warning. Not judged: a name whose global references are all in code that was dropped.
    """
    if not (proof := _judged(model)) or not model.inputs.closed:
        return
    inputs, symbols, table, size = model.inputs, model.inputs.symbols, proof.image.symbols, len(model.inputs.names)
    imported = ~table.defined & ~table.local & (table.name > 0)
    used = inputs.relocations.symbol[(proof.witness.sure & inputs.allocated & ~inputs.has_copies)[inputs.source]]
    used = used[at(~symbols.defined, used)]
    firmly_used = mask_of(model.bound_name[used[symbols.binding[used] == c.STB_GLOBAL]], size)
    only_weak = _only_weak(model)
    is_weak = mask_of(table.name[imported & (table.binding == c.STB_WEAK)], size)
    is_global = mask_of(table.name[imported & (table.binding == c.STB_GLOBAL)], size)
    is_narrowed = mask_of(table.name[imported & (table.visibility != 0) & (table.binding != c.STB_WEAK)], size)
    yield ok(int(imported.sum()))
    if not inputs.option("weak-unresolved-symbols"):
        yield from _named(model, is_weak & firmly_used & ~is_global, "{} is needed, but imported as weak", "weak")
    strengthened = is_global & only_weak & ~is_weak
    yield from _named(model, strengthened, "all references to {} are weak, but it is imported as global", "global")
    yield from _named(model, is_narrowed, "{} is imported, but not with default visibility", "visibility")
    foreign = (proof.targets.first_choice < 0) & ~proof.targets.assigned & ~proof.targets.linker_defines
    is_function = at(model.libraries.symbols.type, model.libraries.first_definition, 0) == c.STT_FUNC
    is_defined = mask_of(table.name[table.defined & (table.shndx < c.SHN_LORESERVE) & ~table.local], size)
    yield from _named(model, foreign & is_function & is_defined, "{} is a library's, but .dynsym defines it", "defined")
    if model.link.command.shared and "nodynamic-undefined-weak" not in model.link.command.keywords:
        settled = mask_of(symbols.name[used], size) & only_weak & foreign & ~mask_of(table.name, size)
        settled[symbols.name[symbols.visibility != c.STV_DEFAULT]] = False
        settled[settled] = [not is_reserved(inputs.names.texts[name]) for name in np.flatnonzero(settled)]
        problem = "the weak {} is not imported, so no other module can supply it"
        yield from _named(model, settled & ~hidden_by_script(model), problem, "settled", Level.WARNING)
    yield from _libraries(proof, is_global & firmly_used)


def _only_weak(model: LinkModel) -> Mask:
    """The names of which every mention is weak, and that nothing else asks for."""
    symbols, names, theirs = model.inputs.symbols, model.inputs.names, model.libraries.symbols
    weak = mask_of(symbols.name[symbols.binding == c.STB_WEAK], len(names))
    weak[symbols.name[symbols.binding != c.STB_WEAK]] = False
    weak[theirs.name[~theirs.defined]] = False
    asked = [*model.redirected, *model.link.command.values("undefined", "require-defined")]
    weak[[*model.versioned, *model.versioned.values(), *names.numbers(asked)]] = False
    return weak


def _libraries(proof: Proof, imports: Mask) -> Findings:
    libraries, needed = proof.model.libraries, [name.rpartition("/")[2] for name in needed_libraries(proof.output.elf)]
    names = [(soname(file.elf) or file.name).rpartition("/")[2] for file in libraries.files]
    listed = np.array([name in needed for name in names], bool)
    definitions = libraries.exported & ~libraries.hidden
    served = mask_of(libraries.symbols.name[definitions & listed[libraries.symbols.file]], len(imports))
    unserved = np.flatnonzero(definitions & (imports & ~served)[libraries.symbols.name])
    for row in unserved[np.unique(libraries.symbols.file[unserved], return_index=True)[1]].tolist():
        name = proof.inputs.names.texts[libraries.symbols.name[row]]
        yield fail(f"{name} comes from {names[libraries.symbols.file[row]]}, which is in no DT_NEEDED", cause="library")
    # Under --as-needed, GNU ld lists a library where it is named again once it has come to be needed.
    ordered = [name for name in dict.fromkeys(names) if name in needed]
    if not any(name == "as-needed" for name, _ in proof.model.link.command.items):
        found = [name for name in dict.fromkeys(needed) if name in ordered]
        if found != ordered:
            yield fail(f"DT_NEEDED has {', '.join(found)}, but the command has {', '.join(ordered)}", cause="order")
