"""Which definition a name gets, and when there must be none or only one."""

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, at, counts_of, first_by, mask_of
from conformance.linkmodel.view import Aspect, LinkModel, OutputModel, is_reserved, modelled, with_output
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted

_SHOW = "readelf -sW {}"


@link_rule(
    "gabi.duplicate-definition-refused",
    Level.ERROR,
    gabi("5.2"),
    breaks="the program, which silently gets one of the two",
    show=_SHOW,
)
@modelled
def duplicate_definition_refused(model: LinkModel) -> Findings:
    """A link fails if two objects define one name as global, whether or not garbage collection would drop one.

    Not counted: COMDAT copies and other sections that are discarded first, absolute symbols, names with versions, and
    links that allow multiple definitions.
    """
    inputs, symbols, table = model.inputs, model.inputs.symbols, model.symbols
    if model.request.allows_duplicates:
        return
    rows = inputs.definitions[symbols.binding[inputs.definitions] == c.STB_GLOBAL]
    alone = model.fates.free & ~model.copies.has_copies & inputs.linked[inputs.file]
    rows = rows[at(alone, inputs.symbol_section[rows])]
    counts = counts_of(symbols.name[rows], len(inputs.names))
    counts[symbols.name[symbols.version != NONE]] = 0
    counts[table.redirected | model.doubts.names(Aspect.DEFINITION)] = 0
    for name, count in counted(np.flatnonzero(counts > 1).tolist()):
        first, second = (inputs[inputs.symbol_section[row]] for row in rows[symbols.name[rows] == name][:2])
        message = f"{inputs.names.texts[name]} is defined in {first} and in {second}, but the link succeeds"
        # An assembler lists a symbol that has a default version under both its names.
        yield ok() if model.link.refused or first.file is second.file else fail(message, cause="accepted", count=count)


@link_rule(
    "gabi.undefined-reference-refused",
    Level.ERROR,
    gabi("5.4"),
    breaks="the program, which follows a pointer to nothing",
    show=_SHOW,
)
@modelled
def undefined_reference_refused(model: LinkModel) -> Findings:
    """A link fails if live code or data needs a global that nothing defines.

    A shared object may leave one of default visibility to the loader, but a hidden or protected one must be defined
    in the same link. The gABI states that half; the other is what every linker does. Not judged: names that a linker
    may define, and links that tolerate undefined symbols.
    """
    inputs, symbols, table, names = model.inputs, model.inputs.symbols, model.symbols, model.inputs.key
    if model.request.relocatable or model.request.tolerates_undefined:
        return
    defined = (table.count > 0) | table.assigned | model.doubts.names(Aspect.DEFINITION)
    own = symbols.visibility != c.STV_DEFAULT
    left_to_the_loader = table.shared.defines[table.base[names]] | model.link.command.has("shared")
    lacking = ~symbols.defined & (symbols.binding == c.STB_GLOBAL) & (names > 0)
    lacking &= ~defined[names] & (own | ~left_to_the_loader)
    live = model.fates.needed & inputs.allocated & ~model.copies.has_copies
    uses = np.flatnonzero(
        at(lacking, inputs.relocations.symbol) & live[inputs.source] & (inputs.howtos.size[inputs.howto] > 0)
    )
    uses = uses[np.unique(names[inputs.relocations.symbol[uses]], return_index=True)[1]]
    unexplained = [
        use for use in uses.tolist() if not is_reserved(inputs.names.texts[names[inputs.relocations.symbol[use]]])
    ]
    for use, count in counted(unexplained):
        symbol = inputs.relocations.symbol[use]
        user, name = inputs[inputs.source[use]], inputs.symbol_name(symbol)
        message = f"{user} uses {name}, which no object defines, but the link succeeds"
        yield ok() if model.link.refused else fail(message, cause="hidden" if own[symbol] else "accepted", count=count)


@link_rule(
    "gabi.weak-reference-takes-no-member",
    Level.ERROR,
    gabi("5.2"),
    breaks="a program that tests for an optional part, and gets it unasked",
    show=_SHOW,
)
@with_output
def weak_reference_takes_no_member(model: OutputModel) -> Findings:
    """No archive member is taken for a name to which there are only weak references.

    That a member is taken for a global reference, also if it defines the name weakly, is for the rules about lost
    sections and references.
    """
    inputs, symbols, table = model.inputs, model.inputs.symbols, model.symbols
    if not any(entry.lazy for entry in model.link.files.entries):
        return
    weak = mask_of(inputs.key[~symbols.defined & (symbols.binding == c.STB_WEAK)], len(inputs.names))
    weak &= (table.count == 0) & ~table.assigned & ~table.shared.defines
    weak &= ~model.doubts.names(Aspect.DEFINITION)
    for name in np.flatnonzero(weak).tolist():
        if not is_reserved(text := inputs.names.texts[name]):
            message = (
                f"all references to {text} are weak, and no object that must be linked defines it, but the output does"
            )
            yield fail(message, cause="taken") if model.listed.has_name[name] else ok()


@link_rule(
    "gabi.defined-name-takes-no-member",
    Level.WARNING,
    inferred_from(gabi("5.2")),
    breaks="a program with a weak default of its own, which gets a library's definition and all that comes with it",
    show=_SHOW,
)
@with_output
def defined_name_takes_no_member(model: OutputModel) -> Findings:
    """No archive member is taken for a name that an object before the archive defines, even weakly.

    An archive is searched for undefined names. A member that something else needs may still override the definition.
    """
    inputs = model.inputs
    if model.doubts.about(Aspect.DEFINITION):
        return
    shown = model.placed & inputs.allocated & (inputs.group < 0) & (inputs.size > 0)
    for file in np.flatnonzero(inputs.unneeded).tolist():
        if sections := inputs.select(shown & (inputs.file == file)):
            yield fail(f"{sections[0]} is in the output, but no undefined name needs that member", cause="taken")
        else:
            yield ok()


@link_rule(
    "gabi.common-symbols-allocated",
    Level.ERROR,
    gabi("5.5"),
    breaks="the program, whose variable is too small, misaligned or shared with another",
    show=_SHOW,
)
@with_output
def common_symbols_allocated(model: OutputModel) -> Findings:
    """Common symbols of one name become one zeroed variable, as large and as aligned as any of them asks.

    A global definition takes their place, and they take that of a weak one. None stays common in a linked file.
    Not judged: a name that an archive member or a library also defines, on which linkers differ.
    """
    inputs, symbols = model.inputs, model.inputs.symbols
    commons = np.flatnonzero((symbols.shndx == c.SHN_COMMON) & inputs.linked[symbols.file])
    if not len(commons) or model.request.relocatable:
        return
    left_out = model.symbols.redirected | model.symbols.shared.defines | model.doubts.names(Aspect.DEFINITION)
    table = model.output.symbols
    listed = first_by(table.name, np.arange(len(table.name)), len(inputs.names))
    for name in np.unique(symbols.name[commons]).tolist():
        text, own = inputs.names.texts[name], commons[symbols.name[commons] == name]
        others = np.setdiff1d(inputs.definitions_of(text), own)
        rivalled = ((symbols.binding[others] != c.STB_WEAK) | ~inputs.linked[symbols.file[others]]).any()
        if rivalled or left_out[name] or listed[name] == NONE:
            continue
        size, alignment = int(symbols.size[own].max()), max(int(symbols.value[own].max()), 1)
        address = model.listed.address_of[name : name + 1]
        if table.shndx[listed[name]] == c.SHN_COMMON:
            yield fail(f"{text} is still common in the output", cause="unallocated")
        elif not model.listed.has_name[name] or table.type[listed[name]] == c.STT_TLS:
            continue
        elif (other := model.placement.occupants(address, size)[0]) >= 0 and model.placement.located[other]:
            yield fail(
                f"the common {text}, of {size} bytes at {address[0]:#x}, lies in {inputs[other]}", cause="shared"
            )
        elif table.size[listed[name]] < size:
            yield fail(f"the common {text} needs {size} bytes, but has {table.size[listed[name]]}", cause="size")
        elif address[0] % alignment:
            yield fail(f"the common {text} needs alignment {alignment}, but is at {address[0]:#x}", cause="alignment")
        else:
            yield ok()
