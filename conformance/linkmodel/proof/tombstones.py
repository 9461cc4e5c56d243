"""What an unloaded section may hold in place of an address that no longer exists."""

import numpy as np

from conformance.arch.relocations import Origin
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, signed
from conformance.linkmodel.command.request import chosen_tombstones
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Readings


def is_tombstone(context: Context, read: Readings, definitions: Ints, implied: Ints) -> Mask:
    """A small constant, the bare offset, or the same place in the copy that was kept."""
    inputs, placement = context.inputs, context.placement
    howto = inputs.howto[read.row]
    unused_bits = 64 - 8 * np.maximum(inputs.howtos.size[howto], 1)
    offsets, addends = at(inputs.symbols.value, definitions, 0), inputs.relocations.addend[read.row]
    value, offset, addend = (one << unused_bits >> unused_bits for one in (read.value, offsets + addends, addends))
    is_bare_offset = (value == offset) | (value == addend)
    buried = among(value, 0, 1, -1, -2) | is_bare_offset | (inputs.howtos.origin[howto] != Origin.ZERO)
    if context.request.partial_commands:
        # After `-r` the offset counts from the start of the joined section.
        buried |= (value >= offset) & (value - offset < (inputs.size + inputs.alignment)[inputs.allocated].sum())
    for chosen in chosen_tombstones(context.request.command):
        buried |= value == signed(chosen) << unused_bits >> unused_bits
    targets = at(inputs.symbol_section, definitions, NONE)
    kept = at(placement.placed_copy, at(context.copies.original, targets, NONE), NONE)
    buried |= (kept >= 0) & (at(placement.address, kept, 0) + offsets == implied)
    # Where a group has one section, some linkers take that for the copy, whatever its name.
    signature = at(context.copies.first_group, inputs.group, NONE)
    there = at(signature, placement.occupants(implied - offsets, 1), NONE)
    in_kept_group = at(context.copies.has_copies, targets) & (there == at(signature, targets, NONE))
    holds: Mask = buried | (in_kept_group & (targets != kept))
    return holds
