"""The global symbols of a partial link."""

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, first_by, least_by, mask_of
from conformance.linkmodel.view import Aspect, OutputModel, with_output
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted, each_name

_CLASSES = ("undefined", "common", "absolute", "defined in a section")
_UNDEFINED, _COMMON, _ABSOLUTE, _IN_SECTION = range(4)
_VISIBILITIES = ("internal", "hidden", "protected", "default")
"""From the most constraining on."""


@link_rule(
    "gabi.partial-link-keeps-symbols",
    Level.ERROR,
    inferred_from(gabi("5.4")),
    breaks="the final link, which resolves, allocates or exports the symbol otherwise than its object asked",
    show="readelf -sW {}",
)
@with_output
def partial_link_keeps_symbols(model: OutputModel) -> Findings:
    """Under `-r`, each global keeps its class, binding, visibility and version, and what was undefined stays so.

    The classes are undefined, common, absolute and defined in a section. The most constraining visibility of all
    mentions counts, that of an undefined one too. `-d` may allocate a common symbol. Not judged: what an option or
    script renames, assigns or strips, and a symbol that nothing in the output defines or uses.
    """
    request, inputs, symbols, table = model.request, model.inputs, model.symbols, model.output.symbols
    if not request.relocatable or request.given("strip-all"):
        return
    size, own = len(inputs.names), inputs.symbols
    rows = np.flatnonzero(~table.local & (table.name > 0))
    row = first_by(table.name[rows], rows, size)
    wanted = _wanted_classes(model)
    judged = (wanted != NONE) & model.exports.judged & ~symbols.redirected & ~symbols.versions.maybe_local
    renamed = ~own.local & (own.name != inputs.key)
    judged[np.append(own.name[renamed], inputs.key[renamed])] = False
    judged[own.name[~own.local & ~inputs.linked[own.file]]] = False
    judged &= (symbols.base != np.arange(size)) | ~mask_of(own.base[own.base != own.name], size)
    listed = judged & (row != NONE)
    found = _classes(at(table.shndx, row, 0))
    allocated = (wanted == _COMMON) & (found == _IN_SECTION) & request.given("define-common")
    reclassed = listed & (found != wanted) & ~allocated
    visibility, found_visibility = _visibilities(model), (at(table.visibility, row, 0) - 1) % 4
    # Internal means no more than hidden on any of these machines.
    widened = (
        listed & (np.maximum(found_visibility, 1) != np.maximum(visibility, 1)) & (not request.given("exclude-libs"))
    )
    is_weak, rebound = _weak(model, wanted), listed & ~reclassed
    rebound &= (at(table.binding, row, 0) == c.STB_WEAK) != is_weak
    missing = judged & (row == NONE) & _must_be_listed(model, wanted)
    version = at(own.version, model.fates.choices.definition, NONE)
    unversioned = listed & (version > 0) & (at(table.version, row, NONE) != version)
    yield ok(int((listed & ~(reclassed | widened | rebound | unversioned)).sum()))
    texts = inputs.names.texts
    for name, count in counted(np.flatnonzero(reclassed).tolist()):
        message = f"{texts[name]} is {_CLASSES[wanted[name]]}, but {_CLASSES[found[name]]} in the output"
        yield fail(message, cause=f"{_CLASSES[wanted[name]].split()[0]}-changed", count=count)
    for name, count in counted(np.flatnonzero(widened).tolist()):
        message = f"{texts[name]} is {_VISIBILITIES[visibility[name]]}, but {_VISIBILITIES[found_visibility[name]]}"
        yield fail(f"{message} in the output", cause="visibility", count=count)
    yield from each_name(model, rebound & is_weak, "{} is weak, but global in the output", "binding")
    yield from each_name(model, rebound & ~is_weak, "{} is global, but weak in the output", "binding")
    yield from each_name(model, unversioned, "{} has lost its version in the output", "version")
    yield from each_name(model, missing, "{} is no global of the output", "missing")


def _classes(shndx: Ints) -> Ints:
    # Some machines have indices of their own for large and small commons.
    is_common = (shndx == c.SHN_COMMON) | ((shndx >= c.SHN_LORESERVE) & (shndx < c.SHN_ABS))
    return np.select(
        [shndx == c.SHN_UNDEF, is_common, shndx == c.SHN_ABS], [_UNDEFINED, _COMMON, _ABSOLUTE], _IN_SECTION
    )


def _wanted_classes(model: OutputModel) -> Ints:
    """By name; NONE where sound linkers differ, or the definition went with its section."""
    inputs, symbols, definition = model.inputs, model.symbols, model.fates.choices.definition
    section = at(inputs.symbol_section, definition, NONE)
    stays = (definition != NONE) & at(model.placement.located | model.fates.needed, section, True)
    wanted = np.where(
        stays & ~at(model.placement.absent, section), _classes(at(inputs.symbols.shndx, definition, 0)), NONE
    )
    rivalled = mask_of(
        inputs.symbols.name[inputs.definitions[inputs.symbols.shndx[inputs.definitions] != c.SHN_COMMON]], len(wanted)
    )
    wanted[symbols.common & ~rivalled] = _COMMON
    wanted[mask_of(inputs.key[inputs.key > 0], len(wanted)) & (symbols.count == 0)] = _UNDEFINED
    return wanted


def _visibilities(model: OutputModel) -> Ints:
    """By name, a position in `_VISIBILITIES`."""
    symbols = model.inputs.symbols
    return least_by(
        symbols.name[~symbols.local], (symbols.visibility[~symbols.local] - 1) % 4, len(model.inputs.names), 3
    )


def _weak(model: OutputModel, wanted: Ints) -> Mask:
    symbols, size = model.inputs.symbols, len(wanted)
    has_global = mask_of(symbols.name[among(symbols.binding, c.STB_GLOBAL, c.STB_GNU_UNIQUE)], size)
    has_global |= model.inputs.names.mask(model.request.mentioned)
    is_weak_definition = at(symbols.binding, model.fates.choices.definition, 0) == c.STB_WEAK
    return np.where(wanted > _COMMON, is_weak_definition, ~has_global)


def _must_be_listed(model: OutputModel, wanted: Ints) -> Mask:
    inputs = model.inputs
    trusted = model.placement.certain & ~model.doubts.sections(Aspect.REFERENCES)
    used = mask_of(at(inputs.key, inputs.relocations.symbol[trusted[inputs.source]], 0), len(wanted))
    is_there = at(model.placement.located, at(inputs.symbol_section, model.fates.choices.definition, NONE), True)
    holds: Mask = np.where(wanted == _UNDEFINED, used, is_there & (used | (not model.fates.collects)))
    return holds
