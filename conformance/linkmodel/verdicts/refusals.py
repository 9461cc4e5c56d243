"""What in a link's inputs allows a linker to refuse it."""

from collections.abc import Iterator

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import at
from conformance.linkmodel.liveness.fates import Fates
from conformance.linkmodel.liveness.liveness import Drop, Liveness

Grounds = Iterator[tuple[str, str]]


def grounds_for_refusal(liveness: Liveness, fates: Fates) -> Grounds:
    """A slug and a description for each."""
    inputs, symbols = liveness.inputs, liveness.inputs.symbols
    for row in range(len(inputs)):
        yield from _in_header(liveness, fates, row)
    for group in np.flatnonzero(liveness.symbols.copies.disputed):
        yield "disputed-group", f"{inputs.group_name(group)} has unknown flags or a nameless signature"
    strong = inputs.is_label & (symbols.binding == c.STB_GLOBAL) & (symbols.shndx != c.SHN_COMMON)
    strong &= ~at(fates.dropped == Drop.COMDAT, inputs.symbol_section)
    for name in np.flatnonzero(np.bincount(symbols.name[strong]) > 1):
        yield "duplicate-symbol", f"{inputs.names.texts[name]} is defined twice"
    uses = (fates.dropped[inputs.source] == 0) & (inputs.relocations.symbol >= 0) & (inputs.relocations.type != 0)
    for use in np.flatnonzero(uses).tolist():
        yield from _in_reference(liveness, fates, use)


def _in_header(liveness: Liveness, fates: Fates, row: int) -> Grounds:
    inputs, section = liveness.inputs, liveness.inputs[row]
    if inputs.unassigned_type[row]:
        yield "unassigned-type", f"{section} has the unassigned type {section.section.type:#x}"
    if inputs.unrecognized[row] and section.has(c.SHF_OS_NONCONFORMING):
        yield "nonconforming", f"{section} has SHF_OS_NONCONFORMING"
    if section.mergeable and section.section.writable:
        yield "writable-merge", f"{section} is both mergeable and writable"
    if section.describes and fates.dropped[section.describes] and not fates.dropped[row]:
        yield "record-of-discarded", f"{section} describes the discarded {section.describes}"


def _in_reference(liveness: Liveness, fates: Fates, use: int) -> Grounds:
    inputs = liveness.inputs
    source, target, symbol = inputs[inputs.source[use]], inputs.get(fates.target[use]), inputs.relocations.symbol[use]
    if target is None:
        name = inputs.symbol_name(symbol)
        sections = inputs.symbol_section[inputs.definitions_of(name)]
        enclosed = inputs.called(bounded) if (bounded := liveness.symbols.enclosed_name(name)) else sections[:0]
        excused = inputs.symbols.local[symbol] or (inputs.symbols.binding[symbol] == c.STB_WEAK and not len(sections))
        if len(enclosed) and not fates.needed[enclosed].any():
            yield "bounds-of-collected", f"{source} uses {name}, whose sections may all be collected"
        elif not excused and not len(enclosed) and at(fates.dropped == Drop.COMDAT, sections).all():
            yield "undefined-symbol", f"{source} uses {name}, which no kept section defines"
    elif not fates.free[target]:
        if not inputs.is_debug[source] and inputs.copied[source]:
            yield "reference-to-discarded", f"{source} refers to {target}, which is or may be discarded"
    elif fates.collects and not fates.needed[target] and target is not source.describes:
        # Only debug sections have a convention for this, and no linker follows a reference to unloaded data.
        loaded = inputs.allocated[source] and inputs.allocated[target]
        if not loaded and not inputs.is_debug[source]:
            yield "unloaded-reference-to-collected", f"{source} refers to {target}, which may be collected"
