"""Relocations that no compiler writes, and to which the psABIs give no one meaning."""

import numpy as np

from conformance.arch.relocations import Access, Origin
from conformance.linkmodel.arrays import Mask, at, mask_of
from conformance.linkmodel.inputs.sections import Inputs


def unspecified(inputs: Inputs) -> Mask:
    """By relocation."""
    howtos, howto = inputs.howtos, inputs.howto
    found = _sharing_a_place(inputs)
    of_base = np.flatnonzero(howtos.ignores_symbol[howto])
    names = at(inputs.symbols.name, inputs.operand[of_base], 0)
    found[of_base[names != inputs.names.number(howtos.relocator.base_symbol)]] = True
    # Linkers count these from the base symbol, as their type says, and the instruction cannot.
    slots = np.flatnonzero((inputs.access == Access.GOT) & (howtos.origin[howto] == Origin.BASE))
    slots = slots[inputs.executable[inputs.source[slots]]]
    found[slots[howtos.relocator.is_baseless(*inputs.code_before(slots))]] = True
    # Editions of the ABIs differ on whether a distance in data may be taken for unsigned.
    large = np.flatnonzero(np.abs(inputs.addend) >= 1 << 15)
    large = large[(howtos.origin[howto[large]] == Origin.PLACE) & ~inputs.executable[inputs.source[large]]]
    sizes = howtos.size[howto[large]]
    found[large[(sizes < 8) & (np.abs(inputs.addend[large]) >> 8 * np.minimum(sizes, 4) - 1 > 0)]] = True
    return found


def _sharing_a_place(inputs: Inputs) -> Mask:
    """With one of an unknown type; or as a sequence whose marker stands on another symbol's instruction."""
    found = mask_of([], len(inputs.howto))
    first = np.flatnonzero(np.diff(inputs.relocation_key) == 0)
    for one, other in ((first, first + 1), (first + 1, first)):
        found[one[inputs.access[other] == Access.UNKNOWN]] = True
        uses_slot = (inputs.access[other] >= Access.GOT) & (inputs.access[other] <= Access.TLS_DESCRIPTOR)
        is_foreign = (inputs.operand[one] != inputs.operand[other]) & (inputs.relocations.symbol[one] > 0)
        for marker in one[(inputs.access[one] == Access.SEQUENCE) & uses_slot & is_foreign].tolist():
            own = inputs.relocations_of(inputs[inputs.source[marker]])
            found[own[inputs.operand[own] == inputs.operand[marker]]] = True
    return found
