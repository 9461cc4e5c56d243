"""Which definition a name gets, and when there must be none or only one."""

import numpy as np

from conformance import constants as c
from conformance.linkmodel.arrays import NONE, at, first_by, mask_of
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.targets import is_reserved
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted
from conformance.rules.citations import gabi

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
    inputs, symbols, command = model.inputs, model.inputs.symbols, model.link.command
    if (
        not model.understood
        or inputs.option("allow-multiple-definition", "noinhibit-exec")
        or "muldefs" in command.keywords
    ):
        return
    rows = inputs.definitions[symbols.binding[inputs.definitions] == c.STB_GLOBAL]
    rows = rows[at(model.free & ~inputs.has_copies, inputs.symbol_home[rows])]
    counts = np.bincount(symbols.name[rows], minlength=len(inputs.names))
    counts[[*model.versioned.values(), *inputs.names.numbers(model.redirected)]] = 0
    for name, count in counted(np.flatnonzero(counts > 1).tolist()):
        first, second = (inputs[inputs.symbol_home[row]] for row in rows[symbols.name[rows] == name][:2])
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
    inputs, symbols, command = model.inputs, model.inputs.symbols, model.link.command
    lenient = inputs.option(
        "noinhibit-exec",
        "unresolved-symbols",
        "warn-unresolved-symbols",
        "weak-unresolved-symbols",
        "ignore-unresolved-symbol",
    )
    if not model.understood or not inputs.closed or model.relocatable or lenient or "undefs" in command.keywords:
        return
    names, size = model.bound_name, len(inputs.names)
    defined = mask_of(symbols.name[inputs.definitions], size)
    defined[[*model.versioned, *model.versioned.values(), *inputs.names.numbers(model.assigned)]] = True
    own = symbols.visibility != c.STV_DEFAULT
    lacking = ~symbols.defined & (symbols.binding == c.STB_GLOBAL) & ~defined[names] & (names > 0)
    lacking &= own | ((model.libraries.first_definition[names] < 0) & (not command.shared))
    live = model.needed & inputs.allocated & ~inputs.has_copies
    uses = np.flatnonzero(
        at(lacking, inputs.relocations.symbol) & live[inputs.source] & (inputs.types.size[inputs.kind] > 0)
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
@modelled
def weak_reference_takes_no_member(model: LinkModel) -> Findings:
    """No archive member is taken for a name to which there are only weak references.

    That a member is taken for a global reference, also if it defines the name weakly, is for the rules about lost
    sections and references.
    """
    proof, inputs, symbols = model.proof, model.inputs, model.inputs.symbols
    if not proof or not model.understood or not inputs.closed or inputs.complete:
        return
    weak = mask_of(symbols.name[~symbols.defined & (symbols.binding == c.STB_WEAK)], len(inputs.names))
    weak &= (proof.targets.first_choice < 0) & ~proof.targets.assigned & (model.libraries.first_definition < 0)
    for name in np.flatnonzero(weak).tolist():
        if not is_reserved(text := inputs.names.texts[name]):
            message = (
                f"all references to {text} are weak, and no object that must be linked defines it, but the output does"
            )
            yield fail(message, cause="taken") if proof.listed.has_name[name] else ok()


@link_rule(
    "gabi.common-symbols-allocated",
    Level.ERROR,
    gabi("5.5"),
    breaks="the program, whose variable is too small, misaligned or shared with another",
    show=_SHOW,
)
@modelled
def common_symbols_allocated(model: LinkModel) -> Findings:
    """Common symbols of one name become one zeroed variable, as large and as aligned as any of them asks.

    A global definition takes their place, and they take that of a weak one. None stays common in a linked file.
    Not judged: a name that an archive member or a library also defines, on which linkers differ.
    """
    proof, inputs, symbols = model.proof, model.inputs, model.inputs.symbols
    commons = np.flatnonzero((symbols.shndx == c.SHN_COMMON) & inputs.sure_files[symbols.file])
    if (
        not proof
        or not len(commons)
        or not model.understood
        or not inputs.closed
        or model.relocatable
        or inputs.option("no-define-common")
    ):
        return
    table = proof.output.symbols
    listed = first_by(table.name, np.arange(len(table.name)), len(inputs.names))
    for name in np.unique(symbols.name[commons]).tolist():
        text, own = inputs.names.texts[name], commons[symbols.name[commons] == name]
        others = np.setdiff1d(inputs.definitions_of(text), own)
        rivalled = ((symbols.binding[others] != c.STB_WEAK) | ~inputs.sure_files[symbols.file[others]]).any()
        if rivalled or text in model.redirected or model.libraries.first_definition[name] >= 0 or listed[name] == NONE:
            continue
        size, alignment = int(symbols.size[own].max()), max(int(symbols.value[own].max()), 1)
        address = proof.listed.address_of[name : name + 1]
        if table.shndx[listed[name]] == c.SHN_COMMON:
            yield fail(f"{text} is still common in the output", cause="unallocated")
        elif not proof.listed.has_name[name] or table.type[listed[name]] == c.STT_TLS:
            continue
        elif (other := proof.witness.occupants(address, size)[0]) >= 0 and proof.witness.sure[other]:
            yield fail(
                f"the common {text}, of {size} bytes at {address[0]:#x}, lies in {inputs[other]}", cause="shared"
            )
        elif table.size[listed[name]] < size:
            yield fail(f"the common {text} needs {size} bytes, but has {table.size[listed[name]]}", cause="size")
        elif address[0] % alignment:
            yield fail(f"the common {text} needs alignment {alignment}, but is at {address[0]:#x}", cause="alignment")
        else:
            yield ok()
