"""What a link tells the loader that it needs."""

from collections import Counter

import numpy as np

from conformance.arch.relocations import Access, Dynamic
from conformance.base import constants as c
from conformance.formats.dynamic import needed_libraries
from conformance.linkmodel.arrays import NONE, Mask, among, at, mask_of
from conformance.linkmodel.view import Aspect, Certainty, Library, OutputModel, is_reserved, with_output
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import each_name
from conformance.rules.gabi._kinds import SHOW_DYNAMIC


@link_rule(
    "gabi.imports-as-declared",
    Level.ERROR,
    inferred_from(gabi("8.4")),
    breaks="the loader, which refuses a program that could run, or lets one run that cannot",
    show=SHOW_DYNAMIC,
)
@with_output
def imports_as_declared(model: OutputModel) -> Findings:
    """An import is weak if and only if its references are, and DT_NEEDED names the libraries, in command order.

    A library goes by its DT_SONAME, or with none by the name that it was given under. Under `--as-needed` it must be
    named if an import needs it, and should not be if nothing refers to it, which is a warning. An import is listed
    once, with default visibility, and its version is asked of a library that has it. A library's function does not
    become a definition. A shared object should leave an undefined weak symbol to the loader, which is a warning too.
    So is a PLT entry that stands for a function's address though no object needs one.
    Not judged: a name whose global references are all in code that was dropped.
    """
    if not model.output.elf.linked:
        return
    judged = ~model.doubts.names(Aspect.DEFINITION)
    inputs, symbols, table = model.inputs, model.inputs.symbols, model.image.symbols
    live = model.placement.located & inputs.allocated & ~model.copies.has_copies
    used = inputs.relocations.symbol[live[inputs.source]]
    used = used[at(~symbols.defined, used)]
    # Under --wrap, LLD gives the wrapper the binding of what it wraps.
    firm = used[(symbols.binding[used] == c.STB_GLOBAL) & ~model.symbols.redirected[symbols.name[used]]]
    firmly_used = mask_of(inputs.key[firm], len(judged)) & judged
    imported = ~table.defined & ~table.local & (table.name > 0)
    is_global = mask_of(table.name[imported & (table.binding == c.STB_GLOBAL)], len(judged))
    if model.output.elf.segments_of_type(c.PT_DYNAMIC):
        yield ok(int((imported & judged[table.name]).sum()))
        yield from _bindings(model, imported, firmly_used, judged)
        yield from _own_answers(model, mask_of(symbols.name[used], len(judged)), judged)
        yield from _needless_addresses(model, imported & judged[table.name])
        yield from _versions(model, np.flatnonzero(imported & judged[table.name]).tolist())
    if not model.doubts.about(Aspect.LIBRARIES):
        yield from _libraries(model, is_global & firmly_used)


def _bindings(model: OutputModel, imported: Mask, firmly_used: Mask, judged: Mask) -> Findings:
    table, weak = model.image.symbols, model.image.symbols.binding == c.STB_WEAK
    is_weak, is_global, is_narrowed = (
        mask_of(table.name[imported & which], len(judged)) & judged
        for which in (weak, table.binding == c.STB_GLOBAL, (table.visibility != 0) & ~weak)
    )
    # The weak import may then be that of `name@V`, while the plain name is defined here.
    own = model.inputs.symbols
    is_needed = firmly_used & ~mask_of(own.base[(own.version != NONE) & (own.binding == c.STB_WEAK)], len(judged))
    if not model.request.given("weak-unresolved-symbols"):
        yield from each_name(model, is_weak & is_needed & ~is_global, "{} is needed, but imported as weak", "weak")
    strengthened = is_global & _only_weak(model) & ~is_weak
    yield from each_name(model, strengthened, "all references to {} are weak, but it is imported as global", "global")
    yield from each_name(model, is_narrowed, "{} is imported, but not with default visibility", "visibility")


def _own_answers(model: OutputModel, used: Mask, judged: Mask) -> Findings:
    """The names that no object defines, and that the link did not leave to the loader."""
    symbols, table, libraries = model.symbols, model.image.symbols, model.inputs.libraries
    foreign = (symbols.count == 0) & ~symbols.linkers_own & judged
    is_function = at(libraries.symbols.type, libraries.definition, 0) == c.STT_FUNC
    # Whatever a library has at the address of a copied variable moves with it.
    is_copied = model.image.load(table.value).kind == Dynamic.COPY
    in_section = table.defined & (table.shndx < c.SHN_LORESERVE) & ~table.local & ~model.image.dynamic_symbols.hidden
    # An input that we do not see may define a name that no object mentions.
    is_defined = mask_of(table.name[in_section & ~is_copied], len(judged)) & (not model.doubts.about(Aspect.LIBRARIES))
    yield from each_name(
        model, foreign & is_function & is_defined, "{} is a library's, but .dynsym defines it", "defined"
    )
    # A version script may make an undefined name local too.
    may_be_local = any(pattern.local for pattern in model.request.version_patterns)
    if model.request.shared and "nodynamic-undefined-weak" not in model.link.command.keywords and not may_be_local:
        settled = used & _only_weak(model) & foreign & model.exports.judged
        settled[table.name] = False
        settled &= ~symbols.with_visibility(np.ones(len(model.inputs.files), bool), *c.NARROW_VISIBILITIES)
        settled[settled] = [not is_reserved(model.inputs.names.texts[name]) for name in np.flatnonzero(settled)]
        problem = "the weak {} is not imported, so no other module can supply it"
        yield from each_name(model, settled, problem, "settled", Level.WARNING)


def _needless_addresses(model: OutputModel, imported: Mask) -> Findings:
    """A library that binds a function itself compares its own address, which code that asks the GOT could have had."""
    inputs, table = model.inputs, model.image.symbols
    if not len(stubs := table.name[imported & (table.value != 0)]):
        return
    rows = np.flatnonzero(inputs.allocated[inputs.source] & (inputs.operand >= 0))
    names, access = model.symbols.base[inputs.key[inputs.operand[rows]]], inputs.access[rows]
    needless = mask_of(stubs, len(inputs.names)) & mask_of(names[access == Access.GOT], len(inputs.names))
    only_jumps = among(access, Access.CALL, Access.BRANCH) & inputs.executable[inputs.source[rows]]
    only_jumps &= ~inputs.loads_address(rows)
    needless[names[~only_jumps & ~among(access, Access.GOT, Access.HINT, Access.SEQUENCE)]] = False
    problem = "the address of {} is taken only through the GOT, but .dynsym makes it that of a PLT entry"
    yield from each_name(model, needless, problem, "needless-address", Level.WARNING)


def _only_weak(model: OutputModel) -> Mask:
    """The names of which every mention is weak, and that nothing else asks for."""
    symbols, names, theirs = model.inputs.symbols, model.inputs.names, model.inputs.libraries.symbols
    weak = mask_of(symbols.name[symbols.binding == c.STB_WEAK], len(names))
    weak[symbols.name[symbols.binding != c.STB_WEAK]] = False
    weak[theirs.name[~theirs.defined]] = False
    versioned = symbols.version != NONE
    weak[np.append(symbols.name[versioned], symbols.base[versioned])] = False
    weak &= ~model.symbols.redirected & ~names.mask(model.request.mentioned)
    return weak


def _versions(model: OutputModel, imports: list[int]) -> Findings:
    """Which version a reference must have is for `reloc.imports-bind`."""
    table, libraries, shared = model.image.dynamic_symbols, model.inputs.libraries, model.symbols.shared
    entries = Counter((int(table.symbols.name[row]), table.version(row)) for row in imports)
    repeated = [name for (name, _), count in entries.items() if count > 1]
    problem = ".dynsym imports {} twice"
    yield from each_name(model, mask_of(repeated, len(model.inputs.names)), problem, "twice", Level.WARNING)
    for name, version in entries:
        rows = [row for row in libraries.definitions_of(name) if libraries.version(row).name == version.name]
        owners = [shared.library_of(libraries.symbols.file[row]) for row in rows] if version.library else []
        if owners and not any(one.is_named(version.library) for one in owners):
            symbol = f"{model.inputs.names.texts[name]}@{version.name}"
            yield fail(f"{symbol} is asked of {version.library}, but {owners[0].name} has it", cause="version-library")


def _libraries(model: OutputModel, imports: Mask) -> Findings:
    needed, shared = needed_libraries(model.output.elf), model.symbols.shared
    named = [next((one for one in shared.libraries if one.is_named(name)), None) for name in needed]
    yield ok(len(needed))
    yield from _missing(model, imports, named)
    for name, library in zip(needed, named, strict=True):
        if library is None:
            yield fail(f"DT_NEEDED has {name}, which is the name of no library of the link", cause="unknown-library")
        elif library.needed is Certainty.ABSENT:
            message = f"{name} is under --as-needed and nothing refers to it, but DT_NEEDED has it"
            yield fail(message, cause="unneeded-library", level=Level.WARNING)
    for name, count in Counter(needed).items():
        if count > 1:
            yield fail(f"DT_NEEDED has {name} {count} times", cause="library-twice", level=Level.NOTE)
    found = list(dict.fromkeys(filter(None, named)))
    if not _is_in_order(found):
        asked = ", ".join(one.name for one in shared.libraries if one in found)
        message = f"DT_NEEDED has {', '.join(one.name for one in found)}, but the command has {asked}"
        yield fail(message, cause="order")


def _missing(model: OutputModel, imports: Mask, named: list[Library | None]) -> Findings:
    libraries, shared, texts = model.inputs.libraries, model.symbols.shared, model.inputs.names.texts
    definitions = libraries.exported & ~libraries.hidden
    is_named = model.fates.choices.libraries[libraries.symbols.file]
    served = mask_of(libraries.symbols.name[definitions & is_named], len(imports))
    unserved = np.flatnonzero(definitions & (imports & ~served)[libraries.symbols.name])
    missed = {shared.library_of(libraries.symbols.file[row]): row for row in reversed(unserved.tolist())}
    for library in shared.libraries:
        if library in missed:
            name = texts[libraries.symbols.name[missed[library]]]
            yield fail(f"{name} comes from {library.name}, which is in no DT_NEEDED", cause="library")
        elif library.needed is Certainty.CERTAIN and library not in named:
            yield fail(f"{library.name} is not under --as-needed, but is in no DT_NEEDED", cause="library")


def _is_in_order(libraries: list[Library]) -> bool:
    """Whether each has a turn that is no earlier than the one before it took."""
    now = 0
    for library in libraries:
        if not (turns := [max(turn.start, now) for turn in library.turns if turn.stop > now]):
            return False
        now = turns[0]
    return True
